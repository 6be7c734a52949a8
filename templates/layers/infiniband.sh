{{ common.start("The verbs libraries and their providers. Without them NCCL quietly falls back to TCP.") }}
{{ common.site() }}

{{ manager.prepare() }}
{{ manager.install(plan.base.packages.infiniband) }}
