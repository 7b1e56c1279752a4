package dev.firesteel

import org.scalatest.Tag

/** Marks a test that needs gigabytes, a long wait or a whole workload. It runs in `./dev soak`, not in `./dev test`. */
object Slow extends Tag("slow")
