/* The HTTP between a guest and a host that gets secrets, however its bytes are cut. */
#include "tests/support/unit.h"

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "network/proxy/talk.h"

#define VALUE "sk-0123456789"
#define STARS "*************"
#define HOST "Host: a.example\r\n"
#define GET "GET / HTTP/1.1\r\n" HOST
#define POST "POST / HTTP/1.1\r\n" HOST
#define PLAIN "Accept-Encoding: identity\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define EMPTY OK "Content-Length: 0\r\n\r\n"

static const char variables[] =
    "{\"variables\": [{\"placeholder\": \"PLACE\", \"value\": \"" VALUE "\", \"hosts\": "
    "[\"a.example\"]}, {\"placeholder\": \"ELSE\", \"value\": \"no\", \"hosts\": "
    "[\"a.example:1\"]}]}";

static json_t *secrets;
static struct talk talk;

static void begin(const char *json, const char *name)
{
    talk_clear(&talk);
    json_decref(secrets);
    secrets = json ? json_loads(json, 0, NULL) : NULL;
    talk = (struct talk){name, 443, &secrets};
    talk_begin(&talk);
}

static void pass(struct buffer *input, const char *text, size_t piece, struct buffer *output,
                 const char *expected)
{
    for (size_t done = 0, size = strlen(text); done < size; done += piece) {
        buffer_add(input, text + done, smaller(piece, size - done));
        talk_advance(&talk);
    }
    if (!expected)
        return;
    assert_string_equal(buffer_text(output), expected);
    buffer_clear(output);
}

#define WHOLE MIB
#define guest_says(text, piece, heard) pass(&talk.from_guest, text, piece, &talk.to_server, heard)
#define server_says(text, piece, heard) pass(&talk.from_server, text, piece, &talk.to_guest, heard)

static void values_go_into_headers_alone(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {GET "A: PLACE,PLACE ELSE\r\nB:\r\n\r\n",
         GET "A: " VALUE "," VALUE " ELSE\r\nB: \r\n" PLAIN "\r\n"},
        {GET "A: basic  bWU6UExBQ0U=\r\nAccept-Encoding: gzip\r\n\r\n",
         GET "A: basic  bWU6c2stMDEyMzQ1Njc4OQ==\r\n" PLAIN "\r\n"},
        {GET "A: Basic PLACE\r\n\r\n", GET "A: Basic " VALUE "\r\n" PLAIN "\r\n"},
        {GET "Accept-Encoding: gzip\r\n\r\n", GET "Accept-Encoding: gzip\r\n\r\n"},
        {"PUT /PLACE HTTP/1.1\r\nhost: A.example.:443\r\nPLACE: a\r\nContent-Length: "
         "05\r\n\r\nPLACE",
         "PUT /PLACE HTTP/1.1\r\nhost: A.example.:443\r\nPLACE: a\r\nContent-Length: "
         "5\r\n\r\nPLACE"},
        {POST CHUNKED "1;a=b\r\nx\r\n0\r\nA: PLACE\r\n\r\n", POST CHUNKED "1\r\nx\r\n0\r\n\r\n"},
        {POST "Connection: Content-Length\r\nContent-Length: 1\r\n\r\nx",
         POST "Content-Length: 1\r\n\r\nx"},
        {GET "Content-Length: 1\r\n\r\nx", GET "Content-Length: 1\r\nConnection: close\r\n\r\nx"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        begin(variables, "a.example");
        guest_says(cases[i / 2][0], i % 2 ? 1 : WHOLE, cases[i / 2][1]);
    }
}

static void what_a_server_might_misread_is_refused(void **state)
{
    (void)state;
    auto_free char *large = text_format(GET "A: %0*d\r\n\r\n", (int)MESSAGE_HEAD_MAX, 0);
    const char *const cases[][2] = {
        {"GET / HTTP/1.1\r\nHost: b.example\r\n\r\n", "421"},
        {"GET / HTTP/1.1\r\nHost: a.example.b.example\r\n\r\n", "421"},
        {"GET / HTTP/1.1\r\nHost: a.example:1@b.example\r\n\r\n", "421"},
        {"GET / HTTP/1.0\r\n\r\n", "421"},
        {GET HOST "\r\n", "421"},
        {"GET https://b.example/ HTTP/1.1\r\n" HOST "\r\n", "400"},
        {"CONNECT b.example:443 HTTP/1.1\r\n" HOST "\r\n", "405"},
        {"TRACE / HTTP/1.1\r\n" HOST "\r\n", "405"},
        {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "400"},
        {GET "Host : b.example\r\n\r\n", "400"},
        {GET "A: b\rHost: b.example\r\n\r\n", "400"},
        {POST "Content-Length: 1\r\n" CHUNKED, "400"},
        {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"},
        {POST "Transfer-Encoding: gzip, chunked\r\n\r\n", "400"},
        {"POST / HTTP/1.0\r\n" HOST CHUNKED, "400"},
        {large, "400"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(variables, "a.example");
        guest_says(cases[i][0], WHOLE, "");
        assert_int_equal(talk.end, TALK_OVER);
        if (!text_starts_with(text_after(buffer_text(&talk.to_guest), "HTTP/1.1 "), cases[i][1]))
            fail_msg("%.100s got %s", cases[i][0], talk.to_guest.data);
    }
}

static void each_request_waits_for_the_reply_before_it(void **state)
{
    (void)state;
    begin(variables, "a.example");
    guest_says("HEAD / HTTP/1.1\r\n" HOST "\r\n" GET "\r\n" GET "\r\n", WHOLE,
               "HEAD / HTTP/1.1\r\n" HOST "\r\n");
    server_says("HTTP/1.1 100 Continue\r\n\r\n" OK CHUNKED, 1,
                "HTTP/1.1 100 Continue\r\n\r\n" OK CHUNKED);
    assert_string_equal(buffer_text(&talk.to_server), GET "\r\n");
    buffer_clear(&talk.to_server);
    server_says(EMPTY EMPTY, WHOLE, EMPTY);
    assert_int_equal(talk.end, TALK_OVER);
    assert_int_equal(talk.to_server.size, 0);
}

static void a_value_that_comes_back_is_hidden(void **state)
{
    (void)state;
    for (size_t piece = 1; piece < 100; piece++) {
        begin(variables, "a.example");
        guest_says(GET "\r\n", WHOLE, GET "\r\n");
        server_says(
            OK "A: " VALUE "\r\nContent-Length: 39\r\n\r\nx" VALUE " bWU6c2stMDEyMzQ1Njc4OQ==",
            piece,
            OK "A: " STARS "\r\nContent-Length: 39\r\n\r\nx" STARS " bWU6*****************Q==");
    }
    guest_says(GET "\r\n", WHOLE, GET "\r\n");
    server_says(OK CHUNKED "9\r\ndata: 1\n\n\r\n", WHOLE, OK CHUNKED "9\r\ndata: 1\n\n\r\n");
    /* A wrong guess at its start waits just as a right one does. */
    server_says("5\r\n sk-9\r\n", WHOLE, "1\r\n \r\n");
    server_says("5\r\n sk-0\r\n", WHOLE, "5\r\nsk-9 \r\n");
    server_says("9\r\n123456789\r\n0\r\n\r\n", WHOLE, "d\r\n" STARS "\r\n0\r\n\r\n");
}

static void a_key_is_hidden_wherever_it_stands_in_its_header(void **state)
{
    (void)state;
    static const char *const values[] = {"Bearer " VALUE " ",
                                         "Token token=" VALUE ", email=a@b.example",
                                         "OAuth a=\\\"" VALUE "\\\", version=\\\"1.0\\\""};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        auto_free char *json =
            text_format("{\"headers\": {\"a.example\": {\"Authorization\": \"%s\"}}}", values[i]);
        begin(json, "a.example");
        guest_says(GET "\r\n", WHOLE, NULL);
        server_says(OK "Content-Length: 13\r\n\r\n" VALUE, WHOLE,
                    OK "Content-Length: 13\r\n\r\n" STARS);
    }
    begin("{\"headers\": {\"a.example\": {\"Authorization\": \"abcdef,ghijkl\"}}}", "a.example");
    guest_says(GET "\r\n", WHOLE, NULL);
    server_says(OK "Content-Length: 13\r\n\r\nabcdef,ghijkl", WHOLE,
                OK "Content-Length: 13\r\n\r\n" STARS);
}

static void a_reply_that_is_cut_short_stays_so(void **state)
{
    (void)state;
    begin(variables, "a.example");
    guest_says(GET "\r\n", WHOLE, GET "\r\n");
    server_says(OK CHUNKED "2\r\na\n\r\n", WHOLE, NULL);
    talk_lose_server(&talk, false);
    assert_string_equal(talk.to_guest.data, OK CHUNKED "2\r\na\n\r\n");
    assert_int_equal(talk.end, TALK_CUT);

    begin(variables, "a.example");
    guest_says(GET "\r\n", WHOLE, GET "\r\n");
    server_says(OK "\r\nto the end", 1, NULL);
    talk_lose_server(&talk, true);
    assert_string_equal(talk.to_guest.data, OK "\r\nto the end");
    assert_int_equal(talk.end, TALK_OVER);
}

static void only_an_upgrade_that_the_server_takes_ends_the_reading(void **state)
{
    (void)state;
    begin(variables, "a.example");
    guest_says(GET UPGRADE GET "A: PLACE\r\nSec-WebSocket-Extensions: a\r\n" UPGRADE "PLACE", 1,
               GET UPGRADE);
    server_says(EMPTY, 1, EMPTY);
    server_says("HTTP/1.1 101 S\r\n" UPGRADE "\x81\x0d" VALUE, WHOLE,
                "HTTP/1.1 101 S\r\n" UPGRADE "\x81\x0d" STARS);
    assert_string_equal(talk.to_server.data, GET "A: " VALUE "\r\n" PLAIN UPGRADE "PLACE");

    begin(variables, "a.example");
    guest_says(GET "Upgrade: \r\n" UPGRADE "x", WHOLE, GET "Connection: close\r\n\r\n");
}

static void the_closest_host_sets_its_headers(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"a.example", "K: exact\r\n"},
                                           {"x.a.example", "K: long\r\n"},
                                           {"b.example", "K: short\r\nL: 1\r\n"},
                                           {"c.example", "k: own\r\nK: own\r\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin("{\"headers\": {\"*.example:443\": {\"K\": \"short\", \"L\": \"1\"}, \"a.example\": "
              "{\"K\": \"exact\"}, \"*.a.example\": {\"K\": \"long\"}, \"c.example\": {}}}",
              cases[i][0]);
        auto_free char *start = text_format("GET / HTTP/1.1\r\nHost: %s\r\n", cases[i][0]);
        auto_free char *request = text_format("%sk: own\r\nK: own\r\n\r\n", start);
        auto_free char *heard = text_format("%s%s\r\n", start, cases[i][1]);
        guest_says(request, WHOLE, heard);
    }
}

static void a_change_holds_from_the_next_request(void **state)
{
    (void)state;
    begin(variables, "a.example");
    guest_says(GET "\r\n", WHOLE, GET "\r\n");
    json_decref(secrets);
    secrets = json_object();
    server_says(OK "A: " VALUE "\r\nContent-Length: 0\r\n\r\n", WHOLE,
                OK "A: " STARS "\r\nContent-Length: 0\r\n\r\n");
    guest_says(GET "A: PLACE\r\n\r\n", WHOLE, GET "A: PLACE\r\n\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_go_into_headers_alone),
        cmocka_unit_test(what_a_server_might_misread_is_refused),
        cmocka_unit_test(each_request_waits_for_the_reply_before_it),
        cmocka_unit_test(a_value_that_comes_back_is_hidden),
        cmocka_unit_test(a_key_is_hidden_wherever_it_stands_in_its_header),
        cmocka_unit_test(a_reply_that_is_cut_short_stays_so),
        cmocka_unit_test(only_an_upgrade_that_the_server_takes_ends_the_reading),
        cmocka_unit_test(the_closest_host_sets_its_headers),
        cmocka_unit_test(a_change_holds_from_the_next_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
