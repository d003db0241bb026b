//! The implementation of each gate in `gatepost_verdict::with_gate_list`.
//!
//! Dispatch is static. A vtable would link every entry point of every gate into each hook binary.

use gatepost_verdict::Gate;

macro_rules! define_registry {
    ($($variant:ident => $module:ident::$checks:ident,)*) => {
        pub(crate) const GATES: &[Gate] = &[$(Gate::$variant,)*];

        /// `entry_point!(check_event(context, event))` is a closure that calls that method for a [`Gate`].
        macro_rules! entry_point {
            ($method:ident $arguments:tt) => {
                |gate: gatepost_verdict::Gate| {
                    use crate::gate::GateChecks as _;
                    match gate {
                        $(gatepost_verdict::Gate::$variant => crate::$module::$checks.$method $arguments,)*
                    }
                }
            };
        }
        pub(crate) use entry_point;
    };
}

gatepost_verdict::with_gate_list!(define_registry);
