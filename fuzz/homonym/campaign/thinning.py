"""Passing over generated programs that would most likely end at a cause that has been found.

A program stops at its first compile error, so a common cause with no patch wastes all else in it.
"""

from collections import Counter
from collections.abc import Sequence

from homonym.campaign.ledger import CauseRecord
from homonym.case.model import Case
from homonym.programs.kinds import program_of
from homonym.triage.identity import patch_of

_LEAST_OCCURRENCES = 2
_LEAST_SHARE = 0.25  # Of the cases with a cause's features, those that must have met it.


class Thinning:
    def __init__(self, records: Sequence[CauseRecord]) -> None:
        self._earlier = {record.id: record.occurrences for record in records}  # Before a resume.
        self._ran = Counter[frozenset[str]]()  # The features of the cases that were let through.
        self._needs: dict[Case, frozenset[str]] = {}  # By the small case of a finding.

    def is_wasted(self, case: Case, records: Sequence[CauseRecord]) -> bool:
        features = program_of(case).features
        for record in records:
            occurrences = record.occurrences - self._earlier.get(record.id, 0)
            if occurrences < _LEAST_OCCURRENCES:
                continue
            for needs in (n for n in self._needs_of(record, case) if n and n <= features):
                chances = sum(count for had, count in self._ran.items() if needs <= had)
                if occurrences >= _LEAST_SHARE * chances:
                    return True
        return False

    def note(self, case: Case) -> None:
        self._ran[program_of(case).features] += 1

    def _needs_of(self, record: CauseRecord, case: Case) -> list[frozenset[str]]:
        """For each way in which a tree program is known to meet the cause."""
        finding = record.finding
        if not (finding and finding.minimized and finding.target == case.target and case.has_trees):
            return []
        ways = finding.entry.also if finding.entry else ()
        found = [frozenset([*way.needs, *way.signs.split()]) for way in ways]
        if finding.case.has_trees and not patch_of(case.target, record.id):
            if finding.case not in self._needs:
                self._needs[finding.case] = program_of(finding.case).features
            found.append(self._needs[finding.case])
        return found
