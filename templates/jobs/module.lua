-- Written by `cudakiln job`.
whatis({{ lua("Name: " ~ name) }})
whatis({{ lua("Description: CUDA " ~ record.cuda ~ " and Python " ~ record.python ~ ", in a container") }})
help({{ lua("These run in " ~ image ~ ": " ~ programs | join(", ") ~ ". It needs " ~ needs ~ ".") }})

-- One image at a time: loading another unloads this one.
family("cudakiln")
prepend_path("PATH", {{ lua(folder) }})
