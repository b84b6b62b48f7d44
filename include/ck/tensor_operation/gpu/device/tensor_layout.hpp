// Tags that name the order of a tensor's dimensions in memory.
#pragma once

#include <ostream>
#include <type_traits>

namespace ck::tensor_layout {

struct BaseTensorLayout {};

template <class Layout, std::enable_if_t<std::is_base_of_v<BaseTensorLayout, Layout>, int> = 0>
std::ostream& operator<<(std::ostream& out, const Layout& /*layout*/) {
  return out << Layout::name;
}

#define CK_TAG(Name, Base)                     \
  struct Name : Base {                         \
    static constexpr const char* name = #Name; \
  };
#define CK_LAYOUT(Name) CK_TAG(Name, BaseConvolutionLayout)
#define CK_LAYOUTS(First, Second, Third) CK_LAYOUT(First) CK_LAYOUT(Second) CK_LAYOUT(Third)

/// For a host tensor whose strides fit no layout.
CK_TAG(BypassLayoutVerification, BaseTensorLayout)

namespace gemm {

CK_TAG(BaseGemmLayout, BaseTensorLayout)
CK_TAG(RowMajor, BaseGemmLayout)
CK_TAG(ColumnMajor, BaseGemmLayout)
/// A B whose bytes are preshuffled.
CK_TAG(MFMA, BaseGemmLayout)

}  // namespace gemm

/// Slowest dimension first: G group, N batch, C and K input and output channels, DHW image, ZYX
/// filter. An underscore marks a stride that need not be packed.
namespace convolution {

CK_TAG(BaseConvolutionLayout, BaseTensorLayout)

// Inputs.
CK_LAYOUTS(NCW, NCHW, NCDHW)
CK_LAYOUTS(NWC, NHWC, NDHWC)
CK_LAYOUTS(GNCW, GNCHW, GNCDHW)
CK_LAYOUTS(GNWC, GNHWC, GNDHWC)
CK_LAYOUTS(NWGC, NHWGC, NDHWGC)
CK_LAYOUTS(NGCW, NGCHW, NGCDHW)
CK_LAYOUTS(G_NW_C, G_NHW_C, G_NDHW_C)

// Weights.
CK_LAYOUTS(KCX, KCYX, KCZYX)
CK_LAYOUTS(KXC, KYXC, KZYXC)
CK_LAYOUTS(GKCX, GKCYX, GKCZYX)
CK_LAYOUTS(GKXC, GKYXC, GKZYXC)
CK_LAYOUTS(KXGC, KYXGC, KZYXGC)
CK_LAYOUTS(G_K_X_C, G_K_YX_C, G_K_ZYX_C)

// Outputs.
CK_LAYOUTS(NKW, NKHW, NKDHW)
CK_LAYOUTS(NWK, NHWK, NDHWK)
CK_LAYOUTS(GNKW, GNKHW, GNKDHW)
CK_LAYOUTS(GNWK, GNHWK, GNDHWK)
CK_LAYOUTS(NWGK, NHWGK, NDHWGK)
CK_LAYOUTS(NGKW, NGKHW, NGKDHW)
CK_LAYOUTS(G_NW_K, G_NHW_K, G_NDHW_K)

// Vectors over channels.
CK_LAYOUTS(GC, G_C, G_K)

// Outputs reduced over channels.
CK_LAYOUTS(GNW, GNHW, GNDHW)
CK_LAYOUTS(NWG, NHWG, NDHWG)
CK_LAYOUTS(G_NW, G_NHW, G_NDHW)

}  // namespace convolution

#undef CK_LAYOUTS
#undef CK_LAYOUT
#undef CK_TAG

}  // namespace ck::tensor_layout
