"""One small problem for each CUDA library, with its answer worked out in plain Python.

Every framework solves the same problems, with the same code on the CPU and on a GPU.
"""

from __future__ import annotations

import cmath
import math
from typing import Any

SIZE = 16
LIBRARIES = "cuBLAS, cuDNN, cuFFT and cuSOLVER"

# A large diagonal keeps the matrix well conditioned.
MATRIX = [
    [math.sin(3 * row + 7 * column + 1) + SIZE * (row == column) for column in range(SIZE)] for row in range(SIZE)
]
OTHER = [[math.cos(row * column + row) for column in range(SIZE)] for row in range(SIZE)]
FILTER = [[1.0, -2.0, 0.5], [0.25, 3.0, -1.0], [-0.75, 2.0, 1.5]]
PRODUCT = [[sum(a * b for a, b in zip(row, column)) for column in zip(*OTHER)] for row in MATRIX]
INPUTS = (MATRIX, OTHER, PRODUCT, FILTER)


def expected() -> dict[str, Any]:
    inside = range(SIZE - 2)
    return {
        "matmul": PRODUCT,
        "convolution": [
            [sum(OTHER[y + i][x + j] * FILTER[i][j] for i in range(3) for j in range(3)) for x in inside]
            for y in inside
        ],
        "fft": [
            [sum(value * cmath.exp(-2j * math.pi * k * n / SIZE) for n, value in enumerate(row)) for k in range(SIZE)]
            for row in OTHER
        ],
        "solve": OTHER,  # of MATRIX x = PRODUCT
        # On a GPU, XLA takes these functions from libdevice.
        "elementwise": [[math.sin(value) * math.erf(value) + math.exp(value) for value in row] for row in OTHER],
    }
