/* printf() for C on AMD GPUs. It sends the host the messages that clang sends for HIP. */
#ifndef DEVBIN_KERNEL_AMDGPU_PRINTF_H_
#define DEVBIN_KERNEL_AMDGPU_PRINTF_H_

uint64_t __ockl_printf_begin(uint64_t version);
uint64_t __ockl_printf_append_string_n(uint64_t message, const char* text, uint64_t size,
                                       uint32_t is_last);
uint64_t __ockl_printf_append_args(uint64_t message, uint32_t count, uint64_t, uint64_t, uint64_t,
                                   uint64_t, uint64_t, uint64_t, uint64_t, uint32_t is_last);

static inline uint64_t devbin_send_text_(uint64_t message, const char* text, bool is_last) {
  uint64_t size = 0;
  while (text && text[size++]) continue;
  return __ockl_printf_append_string_n(message, text, size, is_last);
}

/* The kind of the next argument: 's', 'f', 'l' for 8 bytes, 'i', or 0 if there is none. A '*' takes
 * an argument within a conversion, so `is_open` says whether one has begun. */
static inline char devbin_next_conversion_(const char** format, bool* is_open) {
  for (bool is_long = false; **format;) {
    const char c = *(*format)++, lower = (char)(c | 32);
    if (!*is_open || c == '%') {
      *is_open = !*is_open && c == '%';
    } else if (c == '*') {
      return 'i';
    } else if (c == 'l' || c == 'z' || c == 'j' || c == 't') {
      is_long = true;
    } else if (lower >= 'a' && lower <= 'z' && c != 'h') {
      *is_open = false;
      if (lower == 'a' || (lower >= 'e' && lower <= 'g')) return 'f';
      return c == 's' ? 's' : is_long || c == 'p' ? 'l' : 'i';
    }
  }
  return 0;
}

static inline int devbin_printf_(const char* format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  const char* rest = format;
  bool is_open = false;
  char kind = devbin_next_conversion_(&rest, &is_open);
  uint64_t message = devbin_send_text_(__ockl_printf_begin(0), format, kind == 0);
  while (kind != 0) {
    const uint64_t value = kind == 'f'
                               ? __builtin_bit_cast(uint64_t, __builtin_va_arg(arguments, double))
                           : kind == 'i' ? __builtin_va_arg(arguments, uint32_t)
                                         : __builtin_va_arg(arguments, uint64_t);
    const char next = devbin_next_conversion_(&rest, &is_open);
    message = kind == 's'
                  ? devbin_send_text_(message, (const char*)value, next == 0)
                  : __ockl_printf_append_args(message, 1, value, 0, 0, 0, 0, 0, 0, next == 0);
    kind = next;
  }
  __builtin_va_end(arguments);
  return (int)message;
}

#define printf(...) devbin_printf_(__VA_ARGS__)

#endif /* DEVBIN_KERNEL_AMDGPU_PRINTF_H_ */
