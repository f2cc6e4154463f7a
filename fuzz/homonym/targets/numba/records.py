"""The classes of a case's records, as source."""

from homonym.case.edit import find
from homonym.case.model import Case, Record
from homonym.case.spelling import block


class Records:
    def __init__(self, case: Case) -> None:
        self.all = sorted(set(find(case.history, Record)), key=lambda record: record.serial)
        self._distinct = "distinct-class-names" in case.patches
        self._importable = "importable-classes" in case.patches

    def definitions(self) -> list[str]:
        """Lines for the script, after which each class goes by its `handle`."""
        lines = []
        for record in self.all:
            if record.imported or self._importable:
                lines.append(f"from record_{record.serial} import {handle(record)}")
            else:
                lines += self._class(record)
        return lines

    def files(self) -> dict[str, list[str]]:
        imported = (record for record in self.all if record.imported or self._importable)
        return {f"record_{record.serial}.py": self._class(record) for record in imported}

    def _class(self, record: Record) -> list[str]:
        name = handle(record) if self._distinct else record.name
        if record.form == "namedtuple":
            names = " = ".join(dict.fromkeys([handle(record), name]))
            return [f'{names} = namedtuple("{name}", "value")', f"{name}.serial = {record.serial}"]
        lines = [
            "@structref.register",
            *block(f"class {name}Type(types.StructRef)", []),
            *block(f"class {name}(structref.StructRefProxy)", []),
            f'structref.define_proxy({name}, {name}Type, ["value"])',
            f"{name}.serial = {name}Type.serial = {record.serial}",
        ]
        return lines if name == handle(record) else [*lines, f"{handle(record)} = {name}"]


def handle(record: Record) -> str:
    return f"{record.name}_{record.serial}"
