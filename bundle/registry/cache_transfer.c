#include "bundle/registry/cache_transfer.h"

#include <zstd.h>

#include "bundle/registry/file_sink.h"
#include "bundle/registry/upload.h"
#include "common/base/text.h"
#include "common/files/io.h"

#define PIECE_SIZE MIB
/* Faster than most runners' networks, at about a third of a root file system's size. */
#define COMPRESSION_LEVEL 3

DEFINE_POINTER_CLEANUP(ZSTD_CCtx, ZSTD_freeCCtx)

static bool compress_file(int fd, uint64_t size, struct http_sink sink, struct error *error)
{
    CLEANUP(ZSTD_freeCCtx_pointer) ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(context, size);
    auto_free char *plain = allocate(PIECE_SIZE);
    auto_free char *packed = allocate(PIECE_SIZE);
    ZSTD_inBuffer input = {plain};
    uint64_t done = 0;
    for (size_t pending = 1; done < size || pending > 0;) {
        if (input.pos == input.size) {
            input = (ZSTD_inBuffer){plain, smaller(PIECE_SIZE, size - done)};
            if (!read_exactly_at(fd, plain, input.size, done))
                return fail_errno(error, "cannot read the cache");
            done += input.size;
        }
        ZSTD_outBuffer output = {packed, PIECE_SIZE};
        pending = ZSTD_compressStream2(context, &output, &input,
                                       done == size ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(pending))
            return fail(error, "cannot compress: %s", ZSTD_getErrorName(pending));
        if (!sink.write(sink.context, packed, output.pos, error))
            return false;
    }
    return true;
}

bool cache_entry_send(struct store *store, struct repository *repository, int fd,
                      struct cache_entry *entry, struct error *error)
{
    auto_close int packed = -1;
    auto_file_sink struct file_sink file = {0};
    if (!store_temporary_file(store, &packed, error) ||
        !compress_file(fd, entry->plain.size, file_sink_begin(&file, packed), error))
        return false;
    entry->packed = (struct descriptor){hasher_finish(file.hasher), file.size};
    return upload_unless_there(repository, &entry->packed.digest,
                               &(struct http_body){.fd = packed, .size = file.size}, error);
}

struct unpacker {
    ZSTD_DCtx *context;
    char *piece;
    uint64_t limit;
    struct file_sink file;
    struct http_sink sink;
};

static void unpacker_clear(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->context);
    free(unpacker->piece);
    file_sink_clear(&unpacker->file);
}

static bool unpack(void *context, const void *data, size_t size, struct error *error)
{
    struct unpacker *unpacker = context;
    ZSTD_inBuffer input = {data, size};
    ZSTD_outBuffer output = {unpacker->piece, PIECE_SIZE};
    while (input.pos < input.size || output.pos == output.size) {
        output.pos = 0;
        size_t result = ZSTD_decompressStream(unpacker->context, &output, &input);
        if (ZSTD_isError(result))
            return fail(error, "the entry is damaged: %s", ZSTD_getErrorName(result));
        if (unpacker->file.size + output.pos > unpacker->limit)
            return fail(error, "the entry is larger than it says");
        if (!unpacker->sink.write(unpacker->sink.context, output.dst, output.pos, error))
            return false;
    }
    return true;
}

bool cache_entry_fetch(struct repository *repository, const struct cache_entry *entry,
                       struct task *task, int fd, struct error *error)
{
    CLEANUP(unpacker_clear)
    struct unpacker unpacker = {ZSTD_createDCtx(), allocate(PIECE_SIZE), entry->plain.size};
    unpacker.sink = file_sink_begin(&unpacker.file, fd);
    auto_free char *path = text_format("blobs/%s", digest_name(&entry->packed.digest).text);
    struct http_request request = {
        .url = path, .sink = {unpack, &unpacker}, .limit = entry->packed.size, .task = task};
    auto_response struct http_response response = {0};
    if (!repository_send(repository, request, &response, error))
        return false;
    if (!http_succeeded(&response))
        return repository_fail(repository, &response, error);
    struct digest found = hasher_finish(unpacker.file.hasher);
    return digest_check(&found, &entry->plain.digest, "the entry", error);
}
