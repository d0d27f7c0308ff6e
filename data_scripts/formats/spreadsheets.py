"""CSV, TSV and xlsx, with one row an utterance."""

from hf_ssn.data_scripts.formats.records import Part, RecordBuilder, Records
from hf_ssn.data_scripts.formats.utterance_rows import REQUIRED
from hf_ssn.data_scripts.io.columns import UTTERANCE_COLUMNS
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.sheets import Layout, sheet_name


class SpreadsheetBuilder(RecordBuilder):
    @property
    def layout(self) -> Layout:
        return Layout(UTTERANCE_COLUMNS, REQUIRED, self.options.columns, self.skip)


class CsvBuilder(SpreadsheetBuilder):
    def records(self, file: File) -> Records:
        return self.layout.csv(file)


class WorkbookBuilder(SpreadsheetBuilder):
    def parts(self) -> list[Part]:
        parts = []
        for file in self.files:
            tables, stem = self.layout.workbook(file), str(file.path.with_suffix(""))
            for sheet, rows in tables.items():
                title = f"{stem}-{sheet.title}" if len(tables) > 1 else stem
                parts.append(Part(sheet_name(file, sheet), title, rows, file, sheet.title))
        return parts
