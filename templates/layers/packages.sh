{{ common.start("The spec's repositories and system packages.") }}
{{ common.site() }}

{{ manager.prepare() }}
{% for repository in repositories if repository.url %}
{{ manager.add_repository(repository) }}
{% endfor %}
{% if repository_packages %}
{{ manager.install(repository_packages) }}
{% endif %}
{% if plan.spec.system_packages %}
{{ manager.install(plan.spec.system_packages, enabled_repositories) }}
{% endif %}

driver=$(find /usr/lib/ /usr/lib64/ -name 'libcuda.so.*' -print -quit 2> /dev/null || true)
if [ -n "$driver" ]; then
    echo "A system package pulled in an NVIDIA driver ($driver), which would hide the host's. Remove that package." >&2
    exit 1
fi
