#define TILE_BIAS 7
