import json
from typing import get_args

import jsonschema
import pytest

from radiofix_schemas import documents, topics


def test_the_generated_files_are_up_to_date():
    kept = {path.name: path.read_text("utf-8") for path in documents.FOLDER.iterdir()}
    assert kept == documents.documents(), "run `make schemas`"


def test_every_channel_is_described():
    assert set(documents.CHANNELS) == set(get_args(topics.Channel))


def test_the_schema_of_a_scan_asks_for_exactly_three_fields():
    schema = json.loads(documents.documents()["ScanFrame.schema.json"])
    frame = {"v": 1, "t": 1.5, "rssi": {"a": -58}}
    jsonschema.validate(frame, schema)
    jsonschema.validate({"v": 1, "t": 1.5, "move": [1, 0]}, schema)
    for field in frame:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({k: v for k, v in frame.items() if k != field}, schema)
