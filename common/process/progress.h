/*
 * Progress and notices, on standard error: live with bars on a terminal, plain lines elsewhere.
 * Each is an event of event.h. Any thread may call these.
 */
#pragma once

#include <stdint.h>

#include "common/base/cleanup.h"
#include "common/base/error.h"

/* Before the first thread or child. */
void progress_prepare(void);

/* One line that stays. */
void progress_note(const char *format, ...) PRINTF_LIKE(1);
/* The failure that ends the program. */
void progress_error(const struct error *error);

struct task;

struct task *task_begin(const char *format, ...) PRINTF_LIKE(1);
/* Gives the task a bar, counted in bytes. */
void task_set_total(struct task *task, uint64_t bytes);
void task_advance(struct task *task, uint64_t bytes);
/* Shows a command's output: its latest line on a terminal, every line elsewhere. */
void task_output(struct task *task, const char *data, size_t size);
/* Leaves the task's line with the time that it took. Without this call it is shown as failed. */
void task_succeed(struct task *task);
void task_end(struct task *task);

DEFINE_POINTER_CLEANUP(struct task, task_end)
#define auto_task CLEANUP(task_end_pointer)
