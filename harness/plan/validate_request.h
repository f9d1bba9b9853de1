/* Finds the mistakes in a request that no subject could make good. */
#pragma once

#include "plan/request.h"

bool request_validate(const Request *request, Error *error);
