//! Opaque values that Python holds: of any curve's type, and erasable whoever still refers to them.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Invalid, Result};

type Value = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub struct Handle(Arc<Mutex<Option<Value>>>);

impl Handle {
    pub fn new(value: impl Any + Send + Sync) -> Self {
        Self(Arc::new(Mutex::new(Some(Arc::new(value)))))
    }

    /// The value, for the length of one call.
    pub fn get<T: Any + Send + Sync>(&self) -> Result<Arc<T>> {
        let value = lock(&self.0).clone().ok_or(Invalid("the secret has been erased"))?;
        value.downcast().or(Err(Invalid("the value belongs to another curve")))
    }

    /// Drop the value, which wipes it.
    pub fn erase(&self) {
        lock(&self.0).take();
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
