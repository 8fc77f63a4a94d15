#include "bundle/format/x86_filter.h"

#include <string.h>

#include "bundle/format/recipe.h"

#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9
#define OPCODE_MOVE 0x8b
#define OPCODE_LOAD_ADDRESS 0x8d
#define MODE_MASK 0xc7
#define MODE_RELATIVE 0x05

#define OPERAND_SIZE 4
#define SIGN_BIT UINT32_C(0x01000000)
/* A block with fewer near operands than this is no code, and would only compress worse. */
#define OPERANDS_MIN 24

typedef unsigned char group __attribute__((vector_size(16)));

/* One bit for each byte of a comparison's result. */
static unsigned bits_of(group matches)
{
    uint64_t halves[2];
    memcpy(halves, &matches, sizeof halves);
    const uint64_t tops = UINT64_C(0x8080808080808080);
    const uint64_t gather = UINT64_C(0x0002040810204081);
    return (unsigned)((halves[0] & tops) * gather >> 56 | (halves[1] & tops) * gather >> 56 << 8);
}

/* Bit N is set if an operand follows byte N. It can be 16, after a two-byte opcode. */
static unsigned find_opcodes(const unsigned char *bytes)
{
    group first;
    group second;
    memcpy(&first, bytes, sizeof first);
    memcpy(&second, bytes + 1, sizeof second);
    group branches = (group)((first == OPCODE_CALL) | (first == OPCODE_JUMP));
    group loads = (group)(((first == OPCODE_MOVE) | (first == OPCODE_LOAD_ADDRESS)) &
                          ((second & MODE_MASK) == MODE_RELATIVE));
    return bits_of(branches) | bits_of(loads) << 1;
}

/*
 * No opcode that starts inside an operand counts, and a near operand stays near, so this finds the
 * same places before and after the change.
 */
static size_t find_operands(const unsigned char *block, uint16_t *places)
{
    size_t count = 0;
    size_t next = 0;
    for (size_t start = 0; start < BLOCK_BYTES - sizeof(group); start += sizeof(group)) {
        for (unsigned found = find_opcodes(block + start); found; found &= found - 1) {
            size_t last = start + (size_t)__builtin_ctz(found);
            size_t first = last - ((block[last] & MODE_MASK) == MODE_RELATIVE);
            if (first < next)
                continue;
            next = last + 1 + OPERAND_SIZE;
            if (block[next - 1] == 0 || block[next - 1] == 0xff)
                places[count++] = (uint16_t)(last + 1);
        }
    }
    return count;
}

static void convert(unsigned char *chunk, size_t size, uint32_t direction)
{
    for (size_t start = 0; start < size; start += BLOCK_BYTES) {
        uint16_t places[BLOCK_BYTES / OPERAND_SIZE];
        size_t count = find_operands(chunk + start, places);
        for (size_t i = 0; count >= OPERANDS_MIN && i < count; i++) {
            uint32_t value;
            memcpy(&value, chunk + start + places[i], sizeof value);
            value = (value + direction * (uint32_t)(start + places[i])) & (2 * SIGN_BIT - 1);
            value = (value ^ SIGN_BIT) - SIGN_BIT;
            memcpy(chunk + start + places[i], &value, sizeof value);
        }
    }
}

void x86_filter_apply(void *chunk, size_t size)
{
    convert(chunk, size, 1);
}

void x86_filter_undo(void *chunk, size_t size)
{
    convert(chunk, size, UINT32_MAX);
}
