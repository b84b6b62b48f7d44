#pragma once

#include "ck_tile/host/hip_check_error.hpp"

using ck_tile::hip_check_error;
