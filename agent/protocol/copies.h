/* Variables and paths by which the host asks the agent for what guest/copies does. */
#pragma once

/* In a command's ENV: it runs apart from the sandbox, and nothing that it does is kept. */
#define REHEARSAL_VARIABLE "HARDTACK_REHEARSAL"
/* Such a command can reach the sockets in here. An agent that has no such folder cannot run one. */
#define REHEARSAL_FOLDER "/dev/.rehearsal"

/* In HELLO's ENV: the machine is only tidied and saved again, so its commands stay held. */
#define TIDYING_VARIABLE "HARDTACK_TIDYING"
