//! Turns a byte machine into token masks.
