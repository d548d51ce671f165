"""Union-find over numbered things. (SciPy's takes longer to import than this takes to run.)"""

from collections import defaultdict
from collections.abc import Iterable


class DisjointSets:
    def __init__(self, count: int) -> None:
        self._parent = list(range(count))
        self._size = [1] * count

    def find(self, item: int) -> int:
        parent = self._parent
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    def size(self, item: int) -> int:
        return self._size[self.find(item)]

    def join(self, first: int, second: int) -> None:
        low, high = sorted((self.find(first), self.find(second)))
        if low != high:
            self._parent[high] = low
            self._size[low] += self._size[high]

    def sets(self, items: Iterable[int]) -> list[list[int]]:
        members = defaultdict(list)
        for item in items:
            members[self.find(item)].append(item)
        return list(members.values())
