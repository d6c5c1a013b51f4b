/* Whether the ranks worked on the devices that they were given. Pure, and as strict as proofs.h. */
#pragma once

#include "runner/evidence/proofs.h"

/* For a cell whose devices were found through a vendor's API. */
Proof prove_gpus(const Claims *claims, const Notes *notes);
