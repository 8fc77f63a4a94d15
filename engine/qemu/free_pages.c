#include "engine/qemu/free_pages.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/reader.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "engine/qemu/x86.h"

#define NOTE_HEADER_SIZE 24
#define NOTE_TEXT_MAX 8192
#define PAGE_STRUCTURE_MAX 256
#define SECTION_STRUCTURE_MAX 256
#define ORDER_MAX 18
/* A section's map of pages carries flags in its low bits. */
#define SECTION_FLAG_BITS 0x3f
#define SECTION_HAS_MAP 2

struct guest {
    int memory;
    uint64_t base;
    uint64_t size;
    run_visitor *visit;
    void *context;
    bool with_spare;
    const char *note;
    bool failed; /* sticks, as a reader's does */

    uint64_t page_table;
    uint64_t page_size; /* of the structure */
    uint64_t type_offset;
    uint64_t order_offset;
    uint64_t free_mark;
    uint64_t users_offset;
    uint64_t owner_offset;
    uint64_t links_offset;
};

static uint64_t note_value(struct guest *guest, const char *name, int base)
{
    auto_free char *label = text_format("\n%s=", name);
    const char *found = strstr(guest->note, label);
    guest->failed |= !found;
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

static void read_physical(struct guest *guest, uint64_t address, void *data, size_t size)
{
    uint64_t offset = 0;
    guest->failed = guest->failed || !x86_memory_offset(guest->size, address, &offset) ||
                    !read_exactly_at(guest->memory, data, size, guest->base + offset);
}

static uint64_t physical_of(struct guest *guest, uint64_t address)
{
    uint64_t table = guest->page_table;
    for (int shift = 39;; shift -= 9) {
        uint64_t entry = 0;
        read_physical(guest, table + (address >> shift & 511) * sizeof entry, &entry, sizeof entry);
        guest->failed |= !(entry & X86_PAGE_PRESENT);
        table = entry & X86_PAGE_ADDRESS;
        uint64_t within = (UINT64_C(1) << shift) - 1;
        if (guest->failed || shift == 12 || (shift < 39 && (entry & X86_PAGE_HUGE)))
            return (table & ~within) | (address & within);
    }
}

static void read_virtual(struct guest *guest, uint64_t address, void *data, size_t size)
{
    for (size_t done = 0, piece = 0; done < size && !guest->failed; done += piece) {
        piece = smaller(size - done, PAGE - (address + done) % PAGE);
        read_physical(guest, physical_of(guest, address + done), (char *)data + done, piece);
    }
}

static uint64_t read_pointer(struct guest *guest, uint64_t address)
{
    uint64_t pointer = 0;
    read_virtual(guest, address, &pointer, sizeof pointer);
    return pointer;
}

static uint64_t field_at(const char *structure, uint64_t offset, size_t width)
{
    struct reader reader = reader_of(structure + offset, width);
    return reader_number(&reader, width);
}

/* So are the later pages of a block that is in use, though never directly after a free page. */
static bool is_unclaimed(const struct guest *guest, const char *page)
{
    bool is_compound_tail = field_at(page, guest->links_offset, 8) & 1;
    return field_at(page, guest->users_offset, 4) == 0 && !is_compound_tail &&
           field_at(page, guest->owner_offset, 8) == 0 &&
           field_at(page, guest->type_offset, 4) == UINT32_MAX;
}

/* Each processor keeps the blocks that were freed last on lists of its own, with no mark. */
static uint64_t count_spare(const struct guest *guest, const char *page, uint64_t address,
                            uint64_t most)
{
    if (!guest->with_spare || !is_unclaimed(guest, page))
        return 0;
    struct guest trial = *guest;
    uint64_t links = address + guest->links_offset;
    uint64_t next = field_at(page, guest->links_offset, 8);
    uint64_t previous = field_at(page, guest->links_offset + 8, 8);
    if (next == links || read_pointer(&trial, next + 8) != links ||
        read_pointer(&trial, previous) != links || trial.failed)
        return 0;
    uint64_t count = 1;
    while (count < most && is_unclaimed(guest, page + count * guest->page_size))
        count++;
    return count;
}

/* The first page of each free block is marked, and holds the block's order. */
static bool visit_section(struct guest *guest, uint64_t map, uint64_t first, uint64_t count,
                          struct error *error)
{
    auto_free char *pages = allocate_array(count, guest->page_size);
    read_virtual(guest, map + first * guest->page_size, pages, count * guest->page_size);
    for (uint64_t i = 0; !guest->failed && i < count; i++) {
        const char *page = pages + i * guest->page_size;
        uint64_t order = field_at(page, guest->order_offset, 8);
        bool is_marked = field_at(page, guest->type_offset, 4) == guest->free_mark &&
                         order <= ORDER_MAX && i % (UINT64_C(1) << order) == 0;
        uint64_t length =
            is_marked ? UINT64_C(1) << order
                      : count_spare(guest, page, map + (first + i) * guest->page_size, count - i);
        uint64_t offset = 0;
        if (length == 0 || !x86_memory_offset(guest->size, (first + i) * PAGE, &offset))
            continue;
        if (!guest->visit(guest->context, offset, smaller(offset + length * PAGE, guest->size),
                          error))
            return false;
        i += length - 1;
    }
    return true;
}

static bool visit_sections(struct guest *guest, struct error *error)
{
    uint64_t roots = note_value(guest, "SYMBOL(mem_section)", 16);
    uint64_t section_size = note_value(guest, "SIZE(mem_section)", 10);
    uint64_t map_offset = note_value(guest, "OFFSET(mem_section.section_mem_map)", 10);
    if (section_size == 0 || section_size > SECTION_STRUCTURE_MAX ||
        note_value(guest, "NUMBER(SECTION_SIZE_BITS)", 10) != X86_SECTION_BITS)
        return true;
    uint64_t per_root = PAGE / section_size;
    uint64_t pages = (UINT64_C(1) << X86_SECTION_BITS) / PAGE;
    for (uint64_t section = 0;
         !guest->failed && section * pages * PAGE < x86_memory_end(guest->size); section++) {
        uint64_t root = read_pointer(guest, roots + section / per_root * sizeof root);
        uint64_t map =
            root ? read_pointer(guest, root + section % per_root * section_size + map_offset) : 0;
        if ((map & SECTION_HAS_MAP) && !visit_section(guest, map & ~(uint64_t)SECTION_FLAG_BITS,
                                                      section * pages, pages, error))
            return false;
    }
    return true;
}

bool free_pages_visit(int memory, uint64_t base, uint64_t size, uint64_t note, bool with_spare,
                      run_visitor *visit, void *context, struct error *error)
{
    char text[NOTE_TEXT_MAX + 1] = "";
    struct guest guest = {memory,  base,       size,         visit,
                          context, with_spare, .note = text, .failed = note == 0};
    read_physical(&guest, note + NOTE_HEADER_SIZE, text, NOTE_TEXT_MAX);
    guest.page_table = note_value(&guest, "SYMBOL(init_top_pgt)", 16) - X86_KERNEL_BASE +
                       note_value(&guest, "NUMBER(phys_base)", 10);
    guest.page_size = note_value(&guest, "SIZE(page)", 10);
    guest.type_offset = note_value(&guest, "OFFSET(page._mapcount)", 10);
    guest.order_offset = note_value(&guest, "OFFSET(page.private)", 10);
    guest.users_offset = note_value(&guest, "OFFSET(page._refcount)", 10);
    guest.owner_offset = note_value(&guest, "OFFSET(page.mapping)", 10);
    guest.links_offset = note_value(&guest, "OFFSET(page.lru)", 10);
    guest.free_mark = (uint32_t)note_value(&guest, "NUMBER(PAGE_BUDDY_MAPCOUNT_VALUE)", 10);
    if (note_value(&guest, "NUMBER(pgtable_l5_enabled)", 10) != 0 || guest.failed ||
        guest.page_size < 16 || guest.page_size > PAGE_STRUCTURE_MAX ||
        guest.users_offset > guest.page_size - 4 || guest.owner_offset > guest.page_size - 8 ||
        guest.links_offset > guest.page_size - 16 || guest.type_offset > guest.page_size - 4 ||
        guest.order_offset > guest.page_size - 8)
        return true;
    return visit_sections(&guest, error);
}
