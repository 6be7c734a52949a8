{{ common.start("GPUDirect Storage: cuFile and its tools. The kernel module is the host's.") }}

{{ unpack.unpack("gds") }}
{{ unpack.trim() }}
