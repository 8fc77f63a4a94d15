#include "common/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/base/memory.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* Far above any real size or duration, and low enough that sums of them cannot overflow. */
#define QUANTITY_MAX (UINT64_C(1) << 56)

struct unit {
    const char *name;
    uint64_t value;
};

static const struct unit size_units[] = {
    {"", 1},           {"B", 1},          {"K", KIB},         {"KB", KIB},  {"Ki", KIB},
    {"KiB", KIB},      {"M", MIB},        {"MB", MIB},        {"Mi", MIB},  {"MiB", MIB},
    {"G", GIB},        {"GB", GIB},       {"Gi", GIB},        {"GiB", GIB}, {"T", GIB << 10},
    {"TB", GIB << 10}, {"Ti", GIB << 10}, {"TiB", GIB << 10}, {NULL, 0},
};

static const struct unit duration_units[] = {
    {"", 1000},     {"ms", 1},      {"s", 1000},     {"sec", 1000}, {"m", 60000},
    {"min", 60000}, {"h", 3600000}, {"d", 86400000}, {NULL, 0},
};

/* Reads one number with its unit, and moves `*text` past them. */
static bool read_quantity(const char **text, const struct unit *units, uint64_t *quantity)
{
    unsigned __int128 digits = 0;
    uint64_t divisor = 1;
    const char *next = *text;
    size_t whole = strspn(next, DIGITS);
    size_t fraction = next[whole] == '.' ? strspn(next + whole + 1, DIGITS) : 0;
    if (whole == 0 || whole + fraction > 19)
        return false;
    for (size_t i = 0; i < whole; i++)
        digits = digits * 10 + (unsigned)(*next++ - '0');
    next += fraction > 0;
    for (size_t i = 0; i < fraction; i++, divisor *= 10)
        digits = digits * 10 + (unsigned)(*next++ - '0');

    next += *next == ' ';
    size_t length = strspn(next, LETTERS);
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncasecmp(units->name, next, length) == 0) {
            unsigned __int128 scaled = (digits * units->value + divisor - 1) / divisor;
            *quantity = (uint64_t)scaled;
            *text = next + length;
            return scaled <= QUANTITY_MAX && (length > 0 || **text == '\0');
        }
    }
    return false;
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                  struct error *error)
{
    bool valid = text[0] != '\0' && text[strspn(text, DIGITS)] == '\0';
    uint64_t number = 0;
    for (const char *digit = text; valid && *digit; digit++) {
        valid = !__builtin_mul_overflow(number, 10, &number) &&
                !__builtin_add_overflow(number, *digit - '0', &number);
    }
    if (!valid || number < least || number > most) {
        return fail_as(error, ERROR_USAGE,
                       "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                       most);
    }
    *value = number;
    return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    const char *rest = text;
    return (read_quantity(&rest, size_units, bytes) && *rest == '\0') ||
           fail_as(error, ERROR_USAGE, "'%s' is not a size such as 512M or 2G", text);
}

bool parse_duration(const char *text, uint64_t *ms, struct error *error)
{
    const char *rest = text;
    *ms = 0;
    do {
        uint64_t part = 0;
        if (!read_quantity(&rest, duration_units, &part) || (*ms += part) > QUANTITY_MAX)
            return fail_as(error, ERROR_USAGE, "'%s' is not a duration such as 30s or 5m", text);
    } while (*rest != '\0');
    return true;
}

struct shown show_size(uint64_t bytes)
{
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB"};
    struct shown shown;
    size_t index = 0;
    while (index + 1 < COUNT_OF(names) && bytes >= MIB << (10 * index))
        index++;
    if (bytes < KIB)
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 " B", bytes);
    else
        snprintf(shown.text, sizeof shown.text, "%.1f %s",
                 (double)bytes / (double)(KIB << (10 * index)), names[index]);
    return shown;
}

struct shown show_duration(uint64_t ms)
{
    struct shown shown;
    uint64_t seconds = ms / 1000;
    if (ms < 1000)
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 "ms", ms);
    else if (seconds < 60)
        snprintf(shown.text, sizeof shown.text, "%.3gs", (double)(ms - ms % 100) / 1000);
    else if (seconds < 3600)
        snprintf(shown.text, sizeof shown.text, "%um%us", (unsigned)(seconds / 60),
                 (unsigned)(seconds % 60));
    else
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 "h%um", seconds / 3600,
                 (unsigned)(seconds / 60 % 60));
    return shown;
}

struct shown show_time(uint64_t unix_ms)
{
    struct shown shown = {{0}};
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return shown;
}
