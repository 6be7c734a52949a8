"""The JSON Schemas of the files that people edit, from the models that read them."""

import json
from typing import Any

from pydantic import TypeAdapter

from cudakiln.model.matrix import Matrix
from cudakiln.model.settings import Settings
from cudakiln.model.spec import Spec
from cudakiln.model.target import Target

MODELS = {"spec": Spec, "matrix": Matrix, "target": Target, "settings": Settings}


def schema_text(name: str) -> str:
    schema = _schema_of(MODELS[name])
    properties = schema["properties"]
    if name == "matrix":
        spec, reference = _schema_of(Spec), {"$ref": "#/$defs/Spec"}
        schema["$defs"] = spec.pop("$defs") | {"Spec": spec}
        properties["defaults"] = reference
        properties["include"] = _as_people_write({"type": "array", "items": reference})
        properties["variant"]["additionalProperties"] = {"anyOf": [reference, {"type": "null"}]}
    if name == "target":
        properties["site"]["anyOf"].append({"type": "string"})
        for holder in (properties, schema["$defs"]["Partition"]["properties"]):
            gpus = holder["gpus"]["anyOf"][0]
            gpus["items"] = {"anyOf": [gpus["items"], {"type": ["string", "number"]}]}
    title = f"cudakiln {name}, version {MODELS[name].version}"
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    return json.dumps(header | schema, indent=1) + "\n"


def _schema_of(model: type) -> dict[str, Any]:
    schema = _as_people_write(TypeAdapter(model).json_schema())
    properties = {key.replace("from_image", "from"): value for key, value in schema["properties"].items()}
    return schema | {"properties": properties}


def _as_people_write(node: Any) -> Any:
    """We read `12.8` as text, where an editor sees a number; and we take one item where a list is due."""
    if isinstance(node, list):
        return [_as_people_write(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _as_people_write(value) for key, value in node.items() if key not in ("title", "default")}
    if node.get("type") == "string" and "enum" not in node:
        return node | {"type": ["string", "number", "boolean"]}
    return {"anyOf": [node, node["items"]]} if node.get("type") == "array" else node
