// All of CK's utilities that the library has.
#pragma once

#include "ck/utility/data_type.hpp"
#include "ck/utility/env.hpp"
#include "ck/utility/functional2.hpp"
#include "ck/utility/ignore.hpp"
#include "ck/utility/inner_product.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/math_v2.hpp"
#include "ck/utility/numeric_limits.hpp"
#include "ck/utility/tuple.hpp"
