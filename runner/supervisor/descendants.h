#pragma once

#include "runner/supervisor/child.h"

/* Kills every descendant of this process, which must have called supervisor_begin, and tells
 * rankgrid of any that will not die. With `remark`, it also names those that it kills. Returns
 * whether all are gone. */
bool descendants_kill(int socket, Child *child, bool remark);
