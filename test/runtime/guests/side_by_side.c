#include <stdint.h>
#include <stdio.h>

int scale2(const char* backend, float* values, uint32_t n, void* stream);
int scale3(const char* backend, float* values, uint32_t n, void* stream);

int main(void) {
  float first = 1;
  float second = 1;
  const int status = scale2("host", &first, 1, NULL) | scale3("host", &second, 1, NULL);
  printf("%g %g\n", first, second);
  return status;
}
