// Ends each precompiled header. GCC leaves the templates that libstdc++'s inline functions call to
// be instantiated again in every program, which is a fifth of a small program's build. These are
// hardly ever used, so they are declared to be elsewhere. A program that does use one fails to
// link, and is then built plainly.

#if defined(__GLIBCXX__) && !defined(__clang__)

#ifdef _GLIBCXX_BITS_SPECFUN_H
#define PCR_SPECIAL_FUNCTIONS(T)                                    \
    extern template T __assoc_legendre_p(unsigned, unsigned, T, T); \
    extern template T __beta(T, T);                                 \
    extern template T __comp_ellint_1(T);                           \
    extern template T __comp_ellint_2(T);                           \
    extern template T __comp_ellint_3(T, T);                        \
    extern template T __cyl_bessel_i(T, T);                         \
    extern template T __cyl_bessel_j(T, T);                         \
    extern template T __cyl_bessel_k(T, T);                         \
    extern template T __cyl_neumann_n(T, T);                        \
    extern template T __ellint_1(T, T);                             \
    extern template T __ellint_2(T, T);                             \
    extern template T __ellint_3(T, T, T);                          \
    extern template T __expint(T);                                  \
    extern template T __poly_hermite(unsigned, T);                  \
    extern template T __poly_laguerre(unsigned, unsigned, T);       \
    extern template T __poly_legendre_p(unsigned, T);               \
    extern template T __riemann_zeta(T);                            \
    extern template T __sph_bessel(unsigned, T);                    \
    extern template T __sph_legendre(unsigned, unsigned, T);        \
    extern template T __sph_neumann(unsigned, T);
namespace std::__detail {
PCR_SPECIAL_FUNCTIONS(float)
PCR_SPECIAL_FUNCTIONS(long double)
}
#undef PCR_SPECIAL_FUNCTIONS
#endif

#ifdef _BASIC_STRING_H
#define PCR_TO_NUMBER(Read, Result, Char, ...)                                             \
    extern template Result __gnu_cxx::__stoa<Read, Result, Char>(                          \
        Read (*)(const Char*, Char**, ##__VA_ARGS__), const char*, const Char*, std::size_t*, \
        ##__VA_ARGS__);
PCR_TO_NUMBER(long, int, wchar_t, int)
PCR_TO_NUMBER(long, long, wchar_t, int)
PCR_TO_NUMBER(long long, long long, wchar_t, int)
PCR_TO_NUMBER(unsigned long, unsigned long, wchar_t, int)
PCR_TO_NUMBER(unsigned long long, unsigned long long, wchar_t, int)
PCR_TO_NUMBER(float, float, wchar_t)
PCR_TO_NUMBER(double, double, wchar_t)
PCR_TO_NUMBER(long double, long double, wchar_t)
PCR_TO_NUMBER(long double, long double, char)
#undef PCR_TO_NUMBER

#define PCR_STRING(Char)                                        \
    extern template class std::basic_string<Char>;              \
    extern template void std::basic_string<Char>::_M_construct( \
        const Char*, const Char*, std::forward_iterator_tag);
PCR_STRING(char16_t)
PCR_STRING(char32_t)
#undef PCR_STRING
#endif

#endif
