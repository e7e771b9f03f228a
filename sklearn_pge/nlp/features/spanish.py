"""Spanish parts of speech, guessed from short lists of common words, endings and neighbours."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VERBS = _words("""
    abandonar abrir absorber acabar acceder acelerar aceptar acercar acompañar aconsejar actuar
    acudir acumular adaptar administrar admitir adoptar adquirir afectar afirmar agrandar agravar
    agregar aislar ajustar alcanzar alejar alimentar aliviar almacenar alterar amenazar analizar
    andar anunciar añadir apagar aparecer aplicar aportar apoyar aprender aprobar arder asegurar
    asistir asociar asumir atacar atraer atrapar aumentar avanzar averiguar avisar ayudar bajar
    basar bastar beber beneficiar bloquear bombear brindar buscar caer calcular calmar cambiar
    caminar cansar captar caracterizar cargar causar celebrar circular clasificar colocar combatir
    combinar comer comparar compartir completar complicar componer comprar comprender comunicar
    conducir conectar confirmar confundir conocer conservar considerar consistir constituir
    construir consultar consumir contagiar contaminar contestar continuar contraer contribuir
    controlar correr corresponder cortar crear crecer creer cruzar cubrir cuidar cumplir curar dañar
    dar debilitar decidir declarar dedicar definir dejar depender derivar desaparecer desarrollar
    descansar descartar describir descubrir desear destacar destruir detectar determinar
    diagnosticar dificultar dirigir discutir diseminar diseñar disfrutar disminuir distinguir
    distribuir dividir dominar durar echar efectuar ejercer elaborar elevar eliminar emitir empeorar
    emplear empujar endurecer enfermar enfrentar enseñar entrar entregar enviar escapar escoger
    escribir escuchar esperar establecer estimar estimular estudiar evaluar evitar examinar exigir
    existir experimentar explicar explorar exponer expresar expulsar extraer fabricar facilitar
    fallar faltar favorecer fijar filtrar firmar fluir formar fortalecer fumar funcionar ganar
    garantizar gastar generar girar golpear guardar guiar gustar hablar hacer hallar heredar hinchar
    identificar imaginar implicar importar incluir incorporar incrementar indicar infectar inflamar
    influir informar ingresar iniciar insertar insistir instalar intentar interesar interpretar
    interrumpir introducir invadir investigar invitar involucrar inyectar irritar juntar lanzar
    lastimar lavar leer levantar liberar limitar limpiar llamar llegar llenar llevar llorar
    localizar lograr luchar mandar manejar marcar matar mejorar mencionar meter mezclar mirar
    modificar molestar multiplicar nacer nadar necesitar notar obligar observar obstruir ocasionar
    ocupar ocurrir ofrecer olvidar operar ordenar organizar originar padecer pagar parar parecer
    participar partir pasar pegar penetrar percibir permanecer permitir persistir pertenecer pesar
    picar plantear poner poseer practicar preguntar preocupar preparar presentar presionar prestar
    pretender procesar producir prohibir propagar proponer proporcionar proteger proveer provocar
    publicar quedar quemar quitar reaccionar realizar recetar rechazar recibir recoger reconocer
    recorrer recuperar recurrir reducir reemplazar reflejar registrar regresar regular relacionar
    relajar reparar representar resistir respirar responder resultar retirar retrasar reunir revelar
    revisar rodear romper saber sacar salir saltar salvar sanar sangrar secar seleccionar señalar
    separar significar situar sobrevivir solicitar someter soportar sospechar subir suceder sufrir
    sumar superar suponer surgir sustituir tardar temer terminar tirar tocar tolerar tomar trabajar
    traer tragar transformar transmitir transportar trasladar tratar ubicar unir usar utilizar valer
    variar vencer vender verificar viajar vigilar visitar vivir votar
""")
# Verbs whose stem changes, in the third person.
_CHANGED = _words("""
    advierte atiende calienta cierra comienza comprueba consigue contiene convierte corrige cuenta
    cuesta defiende demuestra despierta detiene devuelve dice digiere duele duerme elige empieza
    encuentra entiende envuelve extiende impide ingiere interfiere interviene juega manifiesta
    mantiene mide muerde muere muestra mueve obtiene oye pide piensa pierde prefiere previene
    promueve proviene prueba quiere recomienda recuerda refiere repite requiere resuelve retiene
    siente sigue sirve sostiene suena sugiere tiende tiene viene vuela vuelve
""")
_STEMS = ({verb[:-2] for verb in _VERBS} | {verb[:-1] for verb in _CHANGED}) - {"d"}
_IRREGULAR = _words("""
    da dan dé den dio va van vaya vayan ve ven vea vean hizo dijo tuvo puso quiso vino hará dirá
    tendrá haga hagan diga digan tenga tengan ponga pongan salga venga caiga oiga sepa
""")
_ADJECTIVES = _words("""
    abierto actual adecuado adicional agudo alto amarillo amplio ancho anormal anterior antiguo azul
    bajo barato básico benigno blanco blando breve buen bueno caliente capaz caro cercano cerebral
    ciego claro completo complejo común concreto congénito constante continuo correcto corto
    cotidiano crudo dañino débil delgado denso derecho diario diferente difícil directo disponible
    distinto diverso doble dulce duro eficaz enfermo enorme entero escaso especial estrecho exacto
    exterior externo extraño extremo fácil falso familiar feliz fijo fino firme frecuente fresco
    frío fuerte futuro general gran grande grave gris grueso hermoso hondo humano húmedo igual
    importante inferior inmediato intenso interior interno izquierdo joven justo largo lejano lento
    leve libre ligero limpio liso lleno local mal maligno malo máximo mayor medio mejor menor mínimo
    mismo moderado moderno natural necesario negro normal nuevo óseo oscuro pequeño peor perfecto
    pesado plano pleno pobre posible posterior preciso previo primer primero principal profundo
    propio próximo puro rápido raro real redondo regular repentino rico rígido rojo sano sanguíneo
    seco segundo seguro sencillo serio severo similar simple solar sólido suave sucio suficiente
    superior temprano tercer tercero último único útil vacío verdadero verde viejo vivo
""")
_NOUNS = _words("""
    abdomen agente ambiente amor animal azúcar bienestar cáncer canal capital carácter collar comida
    cuidado dolor ejercicio estado examen fuente gente germen hogar hospital imagen lado lugar
    malestar mar margen material medida mente mercado metal mujer objetivo orden origen pan paciente
    parte placer plan polen resultado ruido sangre sentido señal sonido taller tejido tren vida
    volumen
""")

_CLITICS = "(?:se|nos)?(?:l[aeo]s?)?"
_FINITE = re.compile(r"(.+?)(?:y?[ae]n?|i?ó|[aei]r(?:án?|ían?)|aron|ieron|aban?|ían?|[aei]mos)")
_ENDINGS = [
    (name, re.compile(pattern))
    for name, pattern in [
        ("adverb-like", ".{3,}mente"),
        ("adjective", ".{2,}(?:ular|onar|olar)(?:es)?"),
        ("infinitive", rf"[^áéíóú]*[aeií]r{_CLITICS}(?<!res)"),
        ("gerund", rf".+(?:[aá]|[iy][eé])ndo{_CLITICS}"),
        ("verb", ".*[áéíóú].+[ae](?:se|les?)|.{2,}(?:r[áé]n?|ó|emos)"),
        ("participle", "[^áéíóú]{2,}[aií]d[ao]s?|.*(?:puest|biert|crit|uelt|hech)[ao]s?"),
        ("noun", ".+(?:i[oó]n|dad|tud|mento|miento|ncia|ura|ismo|itis|sis|or|aje|eza|ma)(?:e?s)?"),
        ("adjective", ".{2,}(?:al|ble|il|[ae]nte|(?:ic|ac|os|iv|ari|ori|[aá]ne)[ao])(?:e?s)?"),
        ("verb", ".{2,}[aeá]n"),
        ("plural", ".+s"),
        ("a-or-e", ".+[ae]"),
    ]
]


def _singulars(word: str) -> set[str]:
    bare = word.removesuffix("s")
    masculine = bare[:-1] + "o" if bare.endswith("a") else bare
    return {word, bare, word.removesuffix("es"), masculine, word.replace("unes", "ún")}


def word_class(word: str) -> str:
    """Guess the class of a lower-case content word, out of context."""
    singulars = _singulars(word)
    if word in _VERBS and word != "regular":
        return "infinitive"
    if word in _IRREGULAR:
        return "verb"
    if not _NOUNS.isdisjoint({word, word.removesuffix("s"), word.removesuffix("es")}):
        return "noun"
    if not _ADJECTIVES.isdisjoint(singulars):
        return "adjective"
    if (finite := _FINITE.fullmatch(word)) and not _STEMS.isdisjoint(_spellings(finite[1])):
        return "verb-or-noun" if word[-1] in "ae" else "verb"
    return next((name for name, ending in _ENDINGS if ending.fullmatch(word)), "word")


def _spellings(stem: str) -> set[str]:
    """Undo the changes of spelling in "busque", "llegue", "parezca", "varía" and "actúa"."""
    changes = ("qu", "c"), ("gu", "g"), ("zc", "c"), ("c", "z"), ("j", "g"), ("í", "i"), ("ú", "u")
    return {stem} | {stem.removesuffix(a) + b for a, b in changes if stem.endswith(a)}


_OPEN = frozenset({"word", "plural", "a-or-e", "verb-or-noun"})
_NOMINAL = _OPEN | {"noun"}
_BEFORE_NOUN = frozenset({"determiner", "preposition", "genitive", "number", "early-adjective"})
_BEFORE_VERB = frozenset({"clitic", "relative", "pronoun", "subordinator", "start"})


def in_context(classes: list[str]) -> list[str]:
    """Settle the classes of a sentence's words by their neighbours."""
    settled = ["start"]
    for kind, after in zip(classes, [*classes[1:], "end"], strict=True):
        settled.append(_settle(kind, settled[-1], after))
    return settled[1:]


def _settle(kind: str, before: str, after: str) -> str:
    if before in _BEFORE_NOUN:
        if kind == "adjective":
            return "early-adjective" if after in _NOMINAL else "noun"
        return "noun" if kind in _OPEN or kind == "participle" else kind
    if kind not in _OPEN:
        return kind
    if kind in ("a-or-e", "verb-or-noun") and (before in _BEFORE_VERB or after == "determiner"):
        return "verb"
    if kind == "verb-or-noun" and before in ("noun", "adjective", "adverb", "adverb-like"):
        return "verb"
    return "adjective" if before in ("noun", "copula", "adverb") else "noun"
