/* Strings. Every `char *` returned here is the caller's to free. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* NULL gives NULL. */
char *text_copy(const char *text);
char *text_copy_span(const char *text, size_t length) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* The text with `new` in place of each `old`, which is not empty. */
char *text_replace(const char *text, const char *old, const char *new)
    __attribute__((returns_nonnull));

/* Two NULLs are equal. */
bool text_equal(const char *first, const char *second);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* In place, and for ASCII alone, whatever the locale. */
void text_to_lower(char *text);

/* The length of the well-formed UTF-8 character at `text`, or 0. */
size_t text_character_length(const char *text, size_t available);
/* The length of `text` without a last character that has only begun. */
size_t text_whole_characters(const char *text, size_t length);
/* Valid UTF-8 that is safe on a terminal: tabs and newlines stay, and other controls do not. */
char *text_printable(const char *text, size_t length) __attribute__((returns_nonnull));

/* The candidate that `word` most likely misspells, or NULL. `candidates` ends with NULL. */
const char *text_nearest(const char *word, const char *const *candidates);
