/* What the host and every form of gemm(a, b, c, n, k) agree on.
 *
 * c[m][n] is the product of a[m][k] and the transpose of b[n][k]; a and b hold 8-bit integers.
 * A block computes one tile of c. m, n and k are multiples of the tile's rows, columns and depth.
 */
#pragma once

enum { kTileRows = 64, kTileColumns = 16, kTileDepth = 32, kTileThreads = 128 };
