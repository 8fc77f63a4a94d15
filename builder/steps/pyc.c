#include "builder/steps/pyc.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/reader.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* A .pyc file begins with a magic number, flags, and its source's time and size. */
#define PYC_HEADER_SIZE 16
#define PYC_TIME_OFFSET 8
/* Python compiles a larger one again, as it does any whose time is wrong. */
#define PYC_SIZE_MAX (64 * MIB)

char *pyc_source_of(const char *path)
{
    const char *name = path_name(path);
    auto_free char *folder = text_copy_span(path, (size_t)(name - path));
    if (!text_ends_with(name, ".pyc") || !text_ends_with(folder, "/" PYC_FOLDER "/"))
        return NULL;
    return text_format("%.*s%.*s.py", (int)(strlen(folder) - strlen(PYC_FOLDER "/")), folder,
                       (int)strcspn(name, "."), name);
}

bool pyc_read(const struct entry *entry, struct pyc *pyc, struct error *error)
{
    if (!S_ISREG(entry->mode) || entry->hard_link || entry->size < PYC_HEADER_SIZE ||
        entry->size > PYC_SIZE_MAX)
        return true;
    if (!entry_read(entry, PYC_SIZE_MAX, &pyc->bytes, error))
        return false;
    struct reader header = reader_of(pyc->bytes.data, pyc->bytes.size);
    reader_bytes(&header, 2);
    bool has_magic = reader_big_endian(&header, 2) == ('\r' << 8 | '\n');
    pyc->is_timed = reader_number(&header, 4) == 0 && has_magic;
    pyc->compiled_from = (int64_t)reader_number(&header, 4);
    return true;
}

void pyc_set_time(struct pyc *pyc, int64_t source_time, struct entry *entry)
{
    for (size_t i = 0; i < sizeof(uint32_t); i++)
        pyc->bytes.data[PYC_TIME_OFFSET + i] = (char)((uint32_t)source_time >> 8 * i);
    entry->data = (struct file_data){.place = DATA_IN_MEMORY, .bytes = pyc->bytes.data};
}

void pyc_clear(struct pyc *pyc)
{
    buffer_clear(&pyc->bytes);
    *pyc = (struct pyc){0};
}
