//! Setters for the requests of the other crates.

/// Gives a request a setter for each listed field.
///
/// `field as T` takes a `T`, `field: T` whatever converts into one, and a bare `field` text. Where
/// the field is an `Option`, its setter takes the value inside.
#[doc(hidden)]
#[macro_export]
macro_rules! setters {
    (@one $field:ident) => {
        $crate::setters!(@one $field: String);
    };
    (@one $field:ident as $type:ty) => {
        $crate::setters!(@define $field, $type, $field);
    };
    (@one $field:ident: $type:ty) => {
        $crate::setters!(@define $field, impl Into<$type>, $field.into());
    };
    (@define $field:ident, $argument:ty, $value:expr) => {
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, $field: $argument) -> Self {
            self.$field = $value.into();
            self
        }
    };
    ($request:ty: $($field:ident $(as $type:ty)? $(: $into:ty)?),+ $(,)?) => {
        impl $request {
            $($crate::setters!(@one $field $(as $type)? $(: $into)?);)+
        }
    };
}
