#include "tests/support/unit.h"

#include "common/base/cleanup.h"
#include "server/proxy/reply_parser.h"

#define auto_parser CLEANUP(reply_parser_clear)
#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"

static bool feed_bytewise(struct reply_parser *parser, const char *text, struct buffer *body,
                          struct error *error)
{
    for (; *text; text++) {
        if (!reply_parser_feed(parser, text, 1, body, error))
            return false;
    }
    return true;
}

static void each_framing_ends_where_it_should(void **state)
{
    (void)state;
    static const struct {
        const char *reply;
        unsigned status;
        const char *body;
    } cases[] = {
        {OK "content-length: 2\r\nContent-Length: 2\r\n\r\nhi, and more", 200, "hi"},
        {"HTTP/1.0 404\nContent-Length:0\n\n", 404, ""},
        {CHUNKED "1 ;a=b\r\nh\r\n00A\r\nello\r\nthen\r\n0\r\nSum: 1\r\n\r\n", 200, "hello\r\nthen"},
        {OK "Content-Length: 1\r\nTransfer-Encoding: Chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", 200,
         "hi"},
        {"HTTP/1.1 103 Hints\r\nContent-Length: 5\r\n\r\nHTTP/1.1 204 None\r\n\r\n", 204, ""},
        {"HTTP/1.1 304 Same\r\nContent-Length: 5\r\n\r\nhello", 304, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_error struct error error = {0};
        auto_parser struct reply_parser parser = {0};
        auto_buffer struct buffer body = {0};
        assert_succeeds(feed_bytewise(&parser, cases[i].reply, &body, &error), error);
        assert_int_equal(parser.stage, REPLY_DONE);
        assert_int_equal(parser.status, cases[i].status);
        assert_string_equal(buffer_text(&body), cases[i].body);
    }
}

static void bad_replies_say_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "without one"},
        {"SSH-2.0", "not plain HTTP"},
        {"HTTP/1.1 099 Low\r\n\r\n", "not plain HTTP"},
        {"HTTP/1.1 2000\r\n\r\n", "not plain HTTP"},
        {OK "Name : value\r\n\r\n", "malformed header"},
        {OK "Name: one\r\n two\r\n\r\n", "malformed header"},
        {OK "Name: one\rSet-Cookie: two\r\n\r\n", "malformed header"},
        {OK "Content-Length: 1\r\nContent-Length: 2\r\n\r\nhi", "not one number"},
        {OK "Content-Length: -1\r\n\r\n", "not one number"},
        {OK "Transfer-Encoding: gzip, chunked\r\n\r\n", "not just chunked"},
        {OK "Content-Length: 3\r\n\r\nhi", "before its end"},
        {CHUNKED "2\r\nhi\r\n", "before its end"},
        {CHUNKED "1\r\nhi\r\n", "longer than its size"},
        {CHUNKED "0x2\r\nhi\r\n", "has no size"},
        {CHUNKED "10000000000000002\r\nhi\r\n", "has no size"},
        {"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n\r\n", "not asked for"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_error struct error error = {0};
        auto_parser struct reply_parser parser = {0};
        auto_buffer struct buffer body = {0};
        assert_fails_with(feed_bytewise(&parser, cases[i][0], &body, &error) &&
                              reply_parser_end(&parser, &error),
                          error, cases[i][1]);
    }
}

static void nothing_but_a_body_goes_on_for_ever(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {OK "Name: ", "x", "64"},
        {OK, "a:\n", "256 headers"},
        {"", "HTTP/1.1 102 Wait\r\n\r\n", "64"},
        {CHUNKED "1;", "x", "64"},
        {CHUNKED "0\r\n", "a: b\r\n", "64"},
        {CHUNKED, "1\r\nx\r\n", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_error struct error error = {0};
        auto_parser struct reply_parser parser = {0};
        auto_buffer struct buffer body = {0};
        bool going = feed_bytewise(&parser, cases[i][0], &body, &error);
        for (size_t round = 0; going && round < REPLY_HEAD_MAX; round++)
            going = feed_bytewise(&parser, cases[i][1], &body, &error);
        if (cases[i][2])
            assert_fails_with(going, error, cases[i][2]);
        else
            assert_int_equal(body.size, REPLY_HEAD_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_framing_ends_where_it_should),
        cmocka_unit_test(bad_replies_say_what_is_wrong),
        cmocka_unit_test(nothing_but_a_body_goes_on_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
