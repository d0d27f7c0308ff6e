"""JSON Lines and JSON arrays."""

from hf_ssn.data_scripts.files import File
from hf_ssn.data_scripts.json_values import json_values
from hf_ssn.data_scripts.records import RecordBuilder, Records


class JsonBuilder(RecordBuilder):
    def records(self, file: File) -> Records:
        return json_values(file)
