"""Read an image's /cudakiln/image.json."""

import json

from cudakiln.formats.documents import validate
from cudakiln.model.errors import Refusal
from cudakiln.model.image import ImageRecord


def read_image_record(text: str, source: str) -> ImageRecord:
    """A key that a later cudakiln added is passed over."""
    try:
        data = json.loads(text)
    except ValueError as error:
        raise Refusal("invalid-input", f"{source} is not valid JSON: {error}.", "Build the image again.") from None
    return validate(ImageRecord, data, source)
