#pragma once

#include "runner/evidence/evidence.h"

/* See evidence_environment. It may make a link in the scratch folder. */
char **environment_for_rank(const EvidenceSetup *setup, char **base);
