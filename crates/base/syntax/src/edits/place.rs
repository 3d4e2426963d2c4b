//! Where in a function dead code goes.

distract_core::choices! {
    #[derive(Default)]
    Place {
        #[default]
        Start = "start",
        /// Between the two statements of its body that lie nearest to the middle.
        Middle = "middle",
        /// After its last statement, or before it where that returns or must stay last.
        End = "end",
    }
}
