target_sources(ck_device_ops PRIVATE adapter.cpp exported_lists.cpp timing.cpp)

# Writes each header of ARGN, a path that CK's clients include, as a forward to `header`.
function(ck_forward_headers header)
  foreach(path IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/${path}.hpp
      CONTENT "#pragma once\n\n#include \"${header}.hpp\"\n")
  endforeach()
endfunction()

set(device ck/tensor_operation/gpu/device)
set(element ck/tensor_operation/gpu/element)
set(factory ck/library/tensor_operation_instance/gpu)

ck_forward_headers(ck/utility/data_type
  ck/utility/dtype_vector ck/utility/e8m0 ck/utility/type_convert)
ck_forward_headers(ck/utility/functional2 ck/utility/functional)
ck_forward_headers(ck/utility/type ck/utility/number ck/utility/sequence)
ck_forward_headers(ck/utility/tensor_specialization ${device}/tensor_specialization)
ck_forward_headers(${element}/element_wise_operation ${element}/unary_element_wise_operation)
# CK's GEMM tests spell these paths with the extra folder.
ck_forward_headers(ck/utility/data_type include/ck/utility/data_type)
ck_forward_headers(${device}/device_base include/${device}/device_base)
ck_forward_headers(${device}/device_gemm
  ${device}/device_gemm_splitk
  ${device}/device_gemm_streamk
  ${device}/device_gemm_streamk_v2)
ck_forward_headers(${device}/device_gemm_b_scale ${device}/device_batched_gemm ${device}/device_gemm_v2)
# Clients include these kernel templates' headers for the interfaces alone.
ck_forward_headers(${factory}/gemm_ab_scale
  ${device}/impl/device_batched_gemm_wmma_cshuffle_v3_b_scale
  ${device}/impl/device_batched_gemm_xdl_fpAintB_b_scale
  ${device}/impl/device_gemm_multiple_d_xdl_cshuffle_v3_ab_scale
  ${device}/impl/device_gemm_multiple_d_xdl_cshuffle_v3_blockscale_bpreshuffle
  ${device}/impl/device_gemm_xdl_cshuffle_v3_b_scale
  ${device}/impl/device_gemm_xdl_cshuffle_v3_mx
  ${factory}/batched_gemm_b_scale
  ${factory}/gemm_b_scale
  ${factory}/gemm_blockscale_wp
  ${factory}/gemm_mx)
ck_forward_headers(${device}/device_grouped_gemm
  ${device}/device_grouped_gemm_fixed_nk
  ${device}/device_grouped_gemm_multiple_d_splitk
  ${device}/device_grouped_gemm_splitk
  ${device}/device_grouped_gemm_tile_loop)
ck_forward_headers(${factory}/gemm
  ${device}/impl/device_gemm_wmma
  ${device}/impl/device_gemm_xdl
  ${device}/impl/device_gemm_xdl_cshuffle
  ${device}/impl/device_gemm_xdl_cshuffle_streamk_v3
  ${device}/impl/device_gemm_xdl_cshuffle_v3
  ${device}/impl/device_gemm_xdl_cshuffle_v3_b_preshuffle
  ${device}/impl/device_gemm_xdl_cshuffle_v3r1
  ${factory}/batched_gemm
  ${factory}/gemm_splitk
  ${factory}/gemm_streamk
  ${factory}/gemm_universal
  ${factory}/gemm_universal_preshuffle
  ${factory}/gemm_universal_reduce
  ${factory}/gemm_universal_streamk)
ck_forward_headers(${factory}/grouped_gemm
  ${factory}/grouped_gemm_fixed_nk
  ${factory}/grouped_gemm_tile_loop)

ck_forward_headers(${element}/element_wise_operation
  ${element}/combined_element_wise_operation ${element}/quantization_operation)
ck_forward_headers(${device}/device_gemm_multiple_d
  ${device}/device_batched_gemm_multi_d
  ${device}/device_gemm_multiple_abd
  ${device}/device_gemm_multiple_d_layernorm
  ${device}/device_gemm_reduce)
ck_forward_headers(${device}/device_grouped_gemm
  ${device}/device_grouped_gemm_multi_abd
  ${device}/device_grouped_gemm_multi_abd_fixed_nk)
ck_forward_headers(${factory}/fused_gemm
  ${device}/impl/device_batched_gemm_multiple_d_xdl_cshuffle_v3
  ${device}/impl/device_gemm_multiple_d_xdl_cshuffle_v3
  ${device}/impl/device_gemm_multiple_d_xdl_cshuffle_v3_b_preshuffle
  ${factory}/batched_gemm_multi_d
  ${factory}/device_gemm_mean_squaremean_instance
  ${factory}/gemm_add
  ${factory}/gemm_add_add_fastgelu
  ${factory}/gemm_add_fastgelu
  ${factory}/gemm_add_multiply
  ${factory}/gemm_add_relu
  ${factory}/gemm_add_relu_add_layernorm
  ${factory}/gemm_add_silu
  ${factory}/gemm_bilinear
  ${factory}/gemm_fastgelu
  ${factory}/gemm_multi_abd
  ${factory}/gemm_multiply_add
  ${factory}/gemm_multiply_multiply
  ${factory}/gemm_multiply_multiply_wp
  ${factory}/gemm_universal_batched
  ${factory}/quantization/gemm_quantization)
ck_forward_headers(${factory}/grouped_gemm
  ${factory}/grouped_gemm_bias
  ${factory}/grouped_gemm_fastgelu
  ${factory}/grouped_gemm_multi_abd_fixed_nk
  ${factory}/grouped_gemm_tile_loop_multiply)

ck_forward_headers(${element}/element_wise_operation ${element}/binary_element_wise_operation)
ck_forward_headers(${device}/reduction_operator_mapping
  ck/utility/reduction_enums ck/utility/reduction_operator)
ck_forward_headers(ck/utility/reduction_functions_accumulate ck/utility/reduction_common)
ck_forward_headers(${device}/device_normalization_fwd
  ${device}/device_elementwise_normalization
  ${device}/device_normalization_bwd_data
  ${device}/device_normalization_bwd_gamma_beta
  ${device}/impl/device_elementwise_normalization_impl)
ck_forward_headers(${device}/device_batchnorm_forward
  ${device}/device_batchnorm_backward ${device}/device_batchnorm_infer)
ck_forward_headers(${device}/device_elementwise
  ${device}/impl/device_elementwise_dynamic_vector_dims_impl)
ck_forward_headers(${device}/device_reduce ${device}/device_softmax)
ck_forward_headers(${device}/device_pool_fwd ${device}/device_avgpool_bwd ${device}/device_max_pool_bwd)
ck_forward_headers(${device}/device_conv_tensor_rearrange
  ${device}/conv_tensor_rearrange_op
  ${device}/impl/device_column_to_image_impl
  ${device}/impl/device_image_to_column_impl)
ck_forward_headers(${factory}/rows_and_maps
  ${factory}/avg_pool2d_bwd
  ${factory}/avg_pool3d_bwd
  ${factory}/batchnorm_backward
  ${factory}/batchnorm_forward
  ${factory}/batchnorm_infer
  ${factory}/conv_tensor_rearrange
  ${factory}/device_elementwise_instance
  ${factory}/elementwise_normalization
  ${factory}/groupnorm_bwd_data
  ${factory}/groupnorm_bwd_gamma_beta
  ${factory}/layernorm_bwd_data
  ${factory}/layernorm_bwd_gamma_beta
  ${factory}/max_pool_bwd
  ${factory}/normalization_fwd
  ${factory}/normalization_fwd_swish
  ${factory}/permute_scale
  ${factory}/pool2d_fwd
  ${factory}/pool3d_fwd
  ${factory}/reduce/reduce
  ${factory}/softmax
  ${factory}/transpose_3d)

ck_forward_headers(${factory}/batched_gemm_softmax_gemm_permute
  ${factory}/batched_gemm_bias_softmax_gemm_permute)
ck_forward_headers(${device}/device_batched_gemm_gemm
  ${device}/device_batched_gemm_multiple_d_gemm_multiple_d ${device}/device_batched_gemm_softmax_gemm)
ck_forward_headers(${factory}/batched_gemm_gemm
  ${factory}/batched_gemm_add_relu_gemm_add ${factory}/batched_gemm_softmax_gemm)

ck_forward_headers(${device}/device_grouped_conv_fwd_multiple_abd
  ${device}/device_grouped_conv_bwd_data_multiple_d
  ${device}/device_grouped_conv_bwd_weight
  ${device}/device_grouped_conv_bwd_weight_multiple_d
  ${device}/device_grouped_conv_fwd_multiple_d)
ck_forward_headers(${device}/device_conv_fwd
  ${device}/device_conv_bwd_data
  ${device}/device_conv_fwd_bias_activation
  ${device}/device_conv_fwd_bias_activation_add)
ck_forward_headers(${factory}/convolution
  ${factory}/convolution_backward_data
  ${factory}/convolution_forward
  ${factory}/grouped_convolution_backward_data
  ${factory}/grouped_convolution_backward_data_bilinear
  ${factory}/grouped_convolution_backward_data_scale
  ${factory}/grouped_convolution_backward_weight
  ${factory}/grouped_convolution_backward_weight_bilinear
  ${factory}/grouped_convolution_backward_weight_scale
  ${factory}/grouped_convolution_forward
  ${factory}/grouped_convolution_forward_bias_bnorm_clamp
  ${factory}/grouped_convolution_forward_bias_clamp
  ${factory}/grouped_convolution_forward_bilinear
  ${factory}/grouped_convolution_forward_clamp
  ${factory}/grouped_convolution_forward_convinvscale
  ${factory}/grouped_convolution_forward_convscale
  ${factory}/grouped_convolution_forward_convscale_add
  ${factory}/grouped_convolution_forward_convscale_relu
  ${factory}/grouped_convolution_forward_dynamic_op
  ${factory}/grouped_convolution_forward_scale
  ${factory}/grouped_convolution_forward_scaleadd_ab
  ${factory}/grouped_convolution_forward_scaleadd_scaleadd_relu
  ${factory}/quantization/grouped_convolution_bias_forward_perchannel_quantization
  ${factory}/quantization/grouped_convolution_bias_forward_perlayer_quantization
  ${factory}/quantization/grouped_convolution_forward_perchannel_quantization
  ${factory}/quantization/grouped_convolution_forward_perlayer_quantization)
ck_forward_headers(${device}/device_contraction_multiple_d
  ${device}/device_batched_contraction_multiple_d)
ck_forward_headers(${factory}/contraction
  ${factory}/batched_gemm_bias_permute ${factory}/contraction_bilinear ${factory}/contraction_scale)

# A project that adds CK as a subdirectory links the instances of a factory by its header's name.
file(GLOB factory_headers ${PROJECT_SOURCE_DIR}/include/${factory}/*.hpp
  ${PROJECT_BINARY_DIR}/include/${factory}/*.hpp)
foreach(header IN LISTS factory_headers)
  cmake_path(GET header STEM name)
  if(NOT TARGET device_${name}_instance)
    add_library(device_${name}_instance ALIAS ck_device_ops)
  endif()
endforeach()
