//! The system's allocator, but a template that goes past its allowance ends the run as wrong input.

#![expect(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};

use crate::output;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// An allocator may not unwind. Each request is first made before any call, so nothing is lost.
#[inline]
fn charge(taken: usize, freed: usize) {
    if let Err(error) = pcr_engine::charge(taken.cast_signed() - freed.cast_signed()) {
        std::process::exit(output::fail(&error) as i32);
    }
}

// SAFETY: each call is passed on to `System` unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size(), 0);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        charge(layout.size(), 0);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size, layout.size());
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        charge(0, layout.size());
        unsafe { System.dealloc(block, layout) }
    }
}
