/* What copies.h is made of. */
#pragma once

#include "agent/copies/copies.h"

void wipe_prepare(void);
void wipe_advance(void);
/* Notes the pages of processes that are held. */
void wipe_find(void);
void wipe_found(void);

bool openssl_prepare(struct error *error);
void openssl_add_variable(struct list *env);

bool apart_enter(struct error *error);
