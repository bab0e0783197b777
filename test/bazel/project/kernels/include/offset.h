#define OFFSET 2
