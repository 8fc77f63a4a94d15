/* A bill of materials in CycloneDX 1.5. It holds no time or serial number, so it is reproducible.
 */
#include <string.h>

#include "builder/packages/provenance.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "config.h"

static const char *text_of(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void add_escaped(struct buffer *url, const char *text, const char *also_plain)
{
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        bool is_letter = (*next | 0x20) >= 'a' && (*next | 0x20) <= 'z';
        if (is_letter || strchr("0123456789.-_~", *next) || strchr(also_plain, *next))
            buffer_add(url, next, 1);
        else
            buffer_add_format(url, "%%%02X", *next);
    }
}

/* The package URL is what vulnerability scanners match on. */
static char *package_url(json_t *package, json_t *system)
{
    const char *type = text_of(package, "type");
    bool is_kernel = text_equal(type, "kernel");
    bool of_system = text_equal(type, "deb") || text_equal(type, "apk");
    const char *vendor = of_system ? text_of(system, "id") : NULL;
    if (!vendor && (of_system || is_kernel))
        vendor = text_equal(type, "apk") ? "alpine" : "debian";
    auto_free char *name = text_copy(text_of(package, "name"));
    for (char *next = name; *next && text_equal(type, "pypi"); next++)
        *next = *next == '_' ? '-' : *next >= 'A' && *next <= 'Z' ? (char)(*next | 0x20) : *next;

    auto_buffer struct buffer url = {0};
    buffer_add_text(&url, "pkg:");
    add_escaped(&url, is_kernel ? "deb" : type, "");
    if (vendor) {
        buffer_add_text(&url, "/");
        add_escaped(&url, vendor, "");
    }
    buffer_add_text(&url, "/");
    add_escaped(&url, name, "/");
    buffer_add_text(&url, "@");
    add_escaped(&url, text_of(package, "version"), ":");
    if (of_system && text_of(system, "version")) {
        buffer_add_text(&url, "?distro=");
        add_escaped(&url, vendor, "");
        buffer_add_text(&url, "-");
        add_escaped(&url, text_of(system, "version"), "");
    }
    return buffer_take_text(&url);
}

static json_t *make_component(json_t *package, const char *url)
{
    json_t *component =
        json_pack("{ss ss ss ss ss}", "type", "library", "bom-ref", url, "name",
                  text_of(package, "name"), "version", text_of(package, "version"), "purl", url);
    const char *sha256 = text_of(package, "sha256");
    if (sha256 && hex_decode(sha256, (char[DIGEST_SIZE]){0}, DIGEST_SIZE))
        json_object_set_new(component, "hashes",
                            json_pack("[{ss ss}]", "alg", "SHA-256", "content", sha256));

    /* Packages seldom spell their licences as SPDX does, so these are names, and not ids. */
    auto_list struct list names = {0};
    list_add_split(&names, text_of(package, "license") ? text_of(package, "license") : "", ";");
    json_auto_t *licences = json_array();
    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(licences, json_pack("{s{ss}}", "license", "name",
                                                  names.items[i] + strspn(names.items[i], " ")));
    if (names.count > 0)
        json_object_set(component, "licenses", licences);
    return component;
}

json_t *sbom_make(json_t *provenance, const char *name, const struct digest *portable)
{
    json_t *components = json_array();
    json_t *system = json_object_get(provenance, "system");
    if (text_of(system, "id"))
        json_array_append_new(components, json_pack("{ss ss ss*}", "type", "operating-system",
                                                    "name", text_of(system, "id"), "version",
                                                    text_of(system, "version")));
    json_auto_t *seen = json_object();
    size_t index = 0;
    json_t *package = NULL;
    json_array_foreach(json_object_get(provenance, "packages"), index, package) {
        if (!text_of(package, "type") || !text_of(package, "name") || !text_of(package, "version"))
            continue;
        auto_free char *url = package_url(package, system);
        if (!json_object_get(seen, url))
            json_array_append_new(components, make_component(package, url));
        json_object_set_new(seen, url, json_true());
    }
    json_t *subject = json_pack("{ss so ss s[{ss ss}]}", "type", "container", "name",
                                json_from_text(name), "version", digest_name(portable).text,
                                "hashes", "alg", "SHA-256", "content", digest_hex(portable).text);
    return json_pack("{ss ss si s{s{s[{ss ss ss}]} so} so}", "bomFormat", "CycloneDX",
                     "specVersion", "1.5", "version", 1, "metadata", "tools", "components", "type",
                     "application", "name", PACKAGE_NAME, "version", PACKAGE_VERSION, "component",
                     subject, "components", components);
}
