"""JSON Lines and JSON arrays."""

from hf_ssn.data_scripts.formats.records import RecordBuilder, Records
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import json_values


class JsonBuilder(RecordBuilder):
    def records(self, file: File) -> Records:
        return json_values(file)
