// A thread of control with a stack of its own, which AddressSanitizer can follow.
#pragma once

#include <sanitizer/asan_interface.h>

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>

// Null unless the program has AddressSanitizer, so that only kernels need be built with it.
#pragma weak __asan_unpoison_memory_region
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace ck::emu {

/// Unlike `boost::context::fiber`, it can be dropped in mid-run without unwinding its stack.
class Fiber {
 public:
  /// The calling thread.
  Fiber() = default;

  /// `body` starts at the first switch to this fiber, and must not return.
  Fiber(void (*body)(), size_t index)
      : body_(body), stack_(Stacks(kStackBytes).allocate()), size_(stack_.size) {
    bottom_ = static_cast<char*>(stack_.sp) - size_;
    // Stacks that all began on a page boundary would compete for the same few cache sets.
    const size_t stagger = index * 17 % 256 * 64;
    context_ = boost::context::detail::make_fcontext(static_cast<char*>(stack_.sp) - stagger,
                                                     size_ - stagger, &start);
  }

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  ~Fiber() {
    if (stack_.sp == nullptr) return;
    if (sanitized()) __asan_unpoison_memory_region(bottom_, size_);
    Stacks(kStackBytes).deallocate(stack_);
  }

  /// Suspends this fiber, which must be the running one.
  void switch_to(Fiber& next) {
    if (sanitized()) __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.size_);
    next_ = &next;
    arrive(boost::context::detail::jump_fcontext(next.context_, this));
  }

 private:
  using Stacks = boost::context::protected_fixedsize_stack;
  using Transfer = boost::context::detail::transfer_t;
  static constexpr size_t kStackBytes = size_t{256} * 1024;

  static bool sanitized() { return __sanitizer_start_switch_fiber != nullptr; }

  static void start(Transfer transfer) {
    Fiber& self = *static_cast<Fiber*>(transfer.data)->next_;
    self.arrive(transfer);
    self.body_();
  }

  void arrive(Transfer transfer) {
    Fiber& previous = *static_cast<Fiber*>(transfer.data);
    previous.context_ = transfer.fctx;
    if (sanitized())
      __sanitizer_finish_switch_fiber(fake_stack_, &previous.bottom_, &previous.size_);
  }

  boost::context::detail::fcontext_t context_ = nullptr;
  Fiber* next_ = nullptr;
  void (*body_)() = nullptr;
  boost::context::stack_context stack_;
  size_t size_ = 0;
  const void* bottom_ = nullptr;
  void* fake_stack_ = nullptr;
};

}  // namespace ck::emu
