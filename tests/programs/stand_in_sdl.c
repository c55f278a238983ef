/* In a library of its own, as the real one is, so that watching it needs no breakpoint. */
void SDL_RenderPresent(void) {
}
