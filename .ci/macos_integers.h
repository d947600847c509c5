// Stands in for two of glibc's headers, to give the 64-bit integers the types that macOS gives them.
// There they are `long long`, which is not the type of a size, as it is on Linux.
#define _BITS_STDINT_INTN_H
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;

#define _BITS_STDINT_UINTN_H
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
