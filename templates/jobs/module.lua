-- Written by `cudakiln job`.
{% if kept %}
-- While this module is installed, the build {{ kept.stamp }} is kept.
{% endif %}
whatis({{ lua("Name: " ~ name) }})
{% if job.module_version %}
whatis({{ lua("Version: " ~ job.module_version) }})
{% endif %}
whatis({{ lua("Description: CUDA " ~ record.cuda ~ " and Python " ~ record.python ~ ", in a container") }})
help({{ lua("These run in " ~ image ~ ": " ~ programs | join(", ") ~ ". It needs " ~ needs ~ ".") }})

-- One image at a time: loading another unloads this one.
family("cudakiln")
{% for other in job.modules %}
depends_on({{ lua(other) }})
{% endfor %}
prepend_path("PATH", {{ lua(folder) }})
