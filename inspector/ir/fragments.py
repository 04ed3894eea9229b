"""How the tensor cores spread a matrix over the registers of a warp."""

from msgspec import Struct

from inspector.ir.types import Type

TILE_ROWS = 8
LANES_PER_ROW = 4


class Fragment(Struct, frozen=True):
    """A matrix that is cut into tiles of 8 rows. Four lanes share each row of a tile, and hold `run` elements each.

    So a lane's first element is in row `lane // 4` and column `lane % 4 * run`. The right factor of a product is
    described by its transpose.
    """

    type: Type
    rows: int
    columns: int
    run: int

    @property
    def tiles(self) -> list[tuple[int, int]]:
        """The first row and column of each tile, in the order of the registers."""
        columns = range(0, self.columns, LANES_PER_ROW * self.run)
        return [(row, column) for column in columns for row in range(0, self.rows, TILE_ROWS)]

    @property
    def register_bits(self) -> int:
        return max(32, self.type.bits)

    @property
    def registers(self) -> int:
        return len(self.tiles) * self.run * self.type.bits // self.register_bits


def factor(element: Type, rows: int, columns: int) -> Fragment:
    return Fragment(element, rows, columns, max(1, 32 // element.bits))


def accumulator(element: Type, rows: int, columns: int) -> Fragment:
    return Fragment(element, rows, columns, 2)
