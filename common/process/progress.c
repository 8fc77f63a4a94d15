#include "common/process/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/userinfo.h"
#include "common/process/event.h"

#define REDRAW_INTERVAL_MS 80
#define BAR_WIDTH 24
/* A line of output is cut here, so that a command that never ends one costs no memory. */
#define OUTPUT_LINE_MAX 4096
#define ERASE_LINE "\r\033[K"

struct task {
    char *title;
    uint64_t began_ms;
    uint64_t drawn_ms;
    uint64_t done;
    uint64_t total;
    struct buffer unfinished_line;
    char *latest_line;
    bool succeeded;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool sends_events;

void progress_prepare(void)
{
    sends_events = getenv(EVENTS_VARIABLE);
    /* What a child of this program writes is only output. */
    unsetenv(EVENTS_VARIABLE);
}

static bool is_live(void)
{
    return isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

static void report(const struct event *event)
{
    if (sends_events) {
        json_auto_t *json = event_encode(event);
        auto_free char *text = json_canonical(json);
        fprintf(stderr, "%s\n", text);
        return;
    }
    auto_free char *line = event_line(event);
    auto_free char *shown = userinfo_hide(line);
    auto_free char *safe = text_printable(shown, strlen(shown));
    fprintf(stderr, "%s%s\n", is_live() ? ERASE_LINE : "", safe);
}

static void draw(struct task *task)
{
    if (monotonic_ms() - task->drawn_ms < REDRAW_INTERVAL_MS || !is_live())
        return;
    task->drawn_ms = monotonic_ms();

    auto_buffer struct buffer line = {0};
    buffer_add_text(&line, task->title);
    if (task->total > 0) {
        uint64_t filled = smaller(task->done, task->total) * BAR_WIDTH / task->total;
        buffer_add_text(&line, " [");
        for (uint64_t i = 0; i < BAR_WIDTH; i++)
            buffer_add_text(&line, i < filled ? "#" : "-");
        buffer_add_format(&line, "] %s / %s", show_size(task->done).text,
                          show_size(task->total).text);
    } else if (task->latest_line) {
        buffer_add_format(&line, " | %s", task->latest_line);
    }
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    size_t width = window.ws_col > 1 ? window.ws_col - 1U : 79;
    auto_free char *shown = userinfo_hide(buffer_text(&line));
    auto_free char *safe = text_printable(shown, smaller(strlen(shown), width));
    for (char *blank = safe; (blank = strpbrk(blank, "\t\n"));)
        *blank = ' ';
    fprintf(stderr, ERASE_LINE "%s", safe);
}

void progress_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *line = text_vformat(format, arguments);
    va_end(arguments);
    report(&(struct event){EVENT_NOTE, line});
}

void progress_error(const struct error *error)
{
    if (sends_events && error->message)
        report(&(struct event){EVENT_ERROR, error->position ? error->problem : error->message,
                               .hint = error->hint, .position = error->position});
    else
        error_print(error);
}

struct task *task_begin(const char *format, ...)
{
    struct task *task = allocate(sizeof *task);
    va_list arguments;
    va_start(arguments, format);
    task->title = text_vformat(format, arguments);
    va_end(arguments);
    task->began_ms = monotonic_ms();
    if (is_live())
        draw(task);
    else
        report(&(struct event){EVENT_TASK_BEGAN, task->title});
    return task;
}

void task_set_total(struct task *task, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    task->total = bytes;
    pthread_mutex_unlock(&lock);
}

void task_advance(struct task *task, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    task->done += bytes;
    draw(task);
    pthread_mutex_unlock(&lock);
}

static void finish_line(struct task *task)
{
    if (task->unfinished_line.size == 0)
        return;
    free(task->latest_line);
    task->latest_line = buffer_take_text(&task->unfinished_line);
    if (is_live())
        draw(task);
    else
        report(&(struct event){EVENT_OUTPUT, task->latest_line});
}

void task_output(struct task *task, const char *data, size_t size)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n' || data[i] == '\r')
            finish_line(task);
        else if (task->unfinished_line.size < OUTPUT_LINE_MAX)
            buffer_add(&task->unfinished_line, &data[i], 1);
    }
    pthread_mutex_unlock(&lock);
}

void task_succeed(struct task *task)
{
    task->succeeded = true;
}

void task_end(struct task *task)
{
    finish_line(task);
    report(&(struct event){task->succeeded ? EVENT_TASK_DONE : EVENT_TASK_FAILED, task->title,
                           monotonic_ms() - task->began_ms});
    free(task->title);
    free(task->latest_line);
    free(task);
}
