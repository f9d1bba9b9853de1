#pragma once

#define NORMCHECK_VERSION "0.1.0"
